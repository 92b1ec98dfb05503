/* Wrappers of MPI's collectives, sends, receives, waits and polls. They see the calls that the program makes
 * through the C interface of a shared library. mpi_library.h says how one wrapper serves every MPI. */
#include "base/libraries.h"
#include "intercept/collectives.h"
#include "intercept/mpi_library.h"
#include "intercept/mpi_polls.h"
#include "intercept/parameters.h"

#include <string.h>

enum {
    MPI_UNAVAILABLE = 15, /* an error in every MPI */
    MOST_POLLED_REQUESTS = 256
};

typedef struct {
    PendingCall pending;
    KspanCollective *record; /* in `pending`, and once the call has returned, in the trace */
    bool is_recorded;

    /* For a wait. */
    const void *requests;
    int request_count;
    bool completes_all;

    MpiStatus status; /* for a receive whose caller ignores the status */
} MpiCall;

static Table request_starts; /* when the call that made each request started */

static void nothing(MpiCall *call)
{
    (void)call;
}

static void collective(MpiCall *call, MpiHandle handle, int root)
{
    MpiCommunicator communicator = mpi_communicator(handle);
    call->record->communicator = communicator.id;
    call->record->rank = communicator.rank;
    call->record->size = communicator.size;
    call->record->peer = root >= 0 && communicator.size > 0 ? root : -1;
}

/* A message to or from MPI_PROC_NULL does nothing. */
static void message(MpiCall *call, MpiHandle handle, int peer)
{
    call->is_recorded = peer != mpi_library()->no_process;
    collective(call, handle, peer);
}

static void exchange(MpiCall *call, MpiHandle handle, int peer, int source)
{
    message(call, handle, peer);
    call->is_recorded |= source != mpi_library()->no_process;
    call->record->source = source >= 0 && call->record->size > 0 ? (uint32_t)source + 1 : 0;
}

static void wait_for(MpiCall *call, const void *requests, int count, bool completes_all)
{
    call->requests = requests;
    call->request_count = requests ? count : 0;
    call->completes_all = completes_all;
}

static void forget(MpiCall *call, const void *handle)
{
    call->is_recorded = false;
    if (handle)
        mpi_forget_communicator(mpi_handle_at(handle, 0));
}

static void want_status(MpiCall *call, void **status)
{
    if (*status == mpi_library()->no_status)
        *status = &call->status;
}

/* A message may come from any rank, and may be shorter than its buffer. */
static void read_status(MpiCall *call, const void *status)
{
    call->record->peer = ((const int *)status)[mpi_library()->source_index];
    call->record->bytes = mpi_received_bytes(status);
}

static void set_bytes(MpiCall *call, int64_t count, MpiHandle type)
{
    call->record->bytes = mpi_bytes(count, type);
}

static int64_t times(int count, int ranks)
{
    return (int64_t)count * ranks;
}

static int64_t total(const int counts[], int ranks)
{
    int64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += counts[rank];
    return sum;
}

static void keep_request(const MpiCall *call, const void *request)
{
    table_put(&request_starts, mpi_handle_at(request, 0), call->record->call.start_ns);
}

static void write_request(MpiHandle request, bool is_completed)
{
    uint64_t start_ns = table_get(&request_starts, request);
    KspanRequest *record = start_ns ? thread_reserve(this_thread, sizeof *record) : NULL;
    if (!record)
        return;
    record->call_start_ns = start_ns;
    record_commit(&record->head, KSPAN_REQUEST, 0, sizeof *record);
    if (is_completed)
        table_put(&request_starts, request, 0);
}

/* A loop of MPI_Waitany would write each of its requests in each call, so that is done only for a few. */
static void write_requests(const MpiCall *call)
{
    enum {
        MOST_REPEATED_REQUESTS = 64
    };
    if (!call->completes_all && call->request_count > MOST_REPEATED_REQUESTS)
        return;
    for (int i = 0; i < call->request_count; i++)
        write_request(mpi_handle_at(call->requests, (size_t)i), call->completes_all);
}

static OpenCall *begin(MpiCall *call, const void *frame)
{
    if (!call->is_recorded)
        return NULL;
    OpenCall *open = call_begin(&call->pending, frame);
    if (open && open->record)
        write_requests(call);
    return open;
}

/* The sizes of a call on an intercommunicator follow other rules, and stay unknown. */
static bool can_be_completed(MpiCall *call, const OpenCall *open, int result)
{
    call->record = open && open->record ? &open->record->collective : NULL;
    return result == 0 && call->record && call->record->size > 0;
}

/* A poll replaces the handle of each request that it completes, so this has a copy from before the call. */
typedef struct {
    const void *requests;
    size_t count;
    MpiHandle before[MOST_POLLED_REQUESTS];
} PolledRequests;

static void copy_requests(PolledRequests *polled, const void *requests, int count)
{
    polled->requests = requests;
    polled->count = !requests || count < 0 ? 0 : count < MOST_POLLED_REQUESTS ? count : MOST_POLLED_REQUESTS;
    if (polled->count)
        memcpy(polled->before, requests, polled->count * mpi_library()->handle_bytes);
}

/* A poll of requests that were completed earlier succeeds too. */
static bool completed_nothing(const PolledRequests *polled)
{
    return polled->requests &&
           memcmp(polled->before, polled->requests, polled->count * mpi_library()->handle_bytes) == 0;
}

static void write_polled_requests(const PolledRequests *polled, bool has_succeeded)
{
    for (size_t i = 0; i < polled->count; i++) {
        MpiHandle request = mpi_handle_at(polled->before, i);
        if (!has_succeeded || request != mpi_handle_at(polled->requests, i))
            write_request(request, has_succeeded);
    }
}

/* Returns whether the poll's spin needs a new record. */
static bool poll_returns(const PolledRequests *polled, bool has_succeeded)
{
    if (!has_succeeded)
        return poll_fails();
    if (completed_nothing(polled))
        return false;
    if (!spin_succeeds())
        return true;
    write_polled_requests(polled, true);
    return false;
}

static void record_spin(MpiCall *call, const PolledRequests *polled, bool has_succeeded, const void *frame)
{
    OpenCall *open = begin(call, frame);
    if (open && open->record) {
        STORE(open->record->call.start_ns, spin_start_ns());
        write_polled_requests(polled, has_succeeded);
    }
    spin_record(open, has_succeeded);
}

#define BEGIN_WRAPPER(name, ...)                                                                             \
    static RealFunction wrapped = {#name, "", NULL};                                                         \
    __typeof__(&wrap_##name) real = real_function(&wrapped, __builtin_return_address(0));                    \
    if (!real)                                                                                               \
        return MPI_UNAVAILABLE;                                                                              \
    if (!mpi_library() || inside_collective(FRAME_LIMIT()))                                                  \
    return real(ARGUMENTS(__VA_ARGS__))

#define START_RECORD(name)                                                                                   \
    MpiCall state = {.record = &state.pending.record.collective, .is_recorded = true}, *call = &state;       \
    collective_start_record(&call->pending, #name)

#define POLL(name, requests, count, describe, ...)                                                           \
    WRAPS(#name, FIRST_VERSION) int wrap_##name(PARAMETERS(__VA_ARGS__));                                    \
    int wrap_##name(PARAMETERS(__VA_ARGS__))                                                                 \
    {                                                                                                        \
        BEGIN_WRAPPER(name, __VA_ARGS__);                                                                    \
        if (!poll_begins())                                                                                  \
            return real(ARGUMENTS(__VA_ARGS__));                                                             \
        PolledRequests polled;                                                                               \
        copy_requests(&polled, requests, count);                                                             \
        int result = real(ARGUMENTS(__VA_ARGS__));                                                           \
        if (result != 0 || !poll_returns(&polled, *found != 0))                                              \
            return result;                                                                                   \
        START_RECORD(name);                                                                                  \
        describe;                                                                                            \
        record_spin(call, &polled, *found != 0, __builtin_frame_address(0));                                 \
        return result;                                                                                       \
    }

#define MPI(name, before, after, ...)                                                                        \
    WRAPS(#name, FIRST_VERSION) int wrap_##name(PARAMETERS(__VA_ARGS__));                                    \
    int wrap_##name(PARAMETERS(__VA_ARGS__))                                                                 \
    {                                                                                                        \
        BEGIN_WRAPPER(name, __VA_ARGS__);                                                                    \
        START_RECORD(name);                                                                                  \
        before;                                                                                              \
        OpenCall *open = begin(call, __builtin_frame_address(0));                                            \
        int result = real(ARGUMENTS(__VA_ARGS__));                                                           \
        if (can_be_completed(call, open, result))                                                            \
            after;                                                                                           \
        call_end(open, result);                                                                              \
        return result;                                                                                       \
    }
#include "intercept/mpi_calls.def"
