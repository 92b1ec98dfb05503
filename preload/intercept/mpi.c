/* Wrappers of MPI's collectives, sends, receives and waits. They see the calls that the program makes through
 * the C interface of a shared library. mpi_library.h says how one wrapper serves every MPI. */
#include "base/libraries.h"
#include "intercept/collectives.h"
#include "intercept/mpi_library.h"
#include "intercept/parameters.h"

enum {
    MPI_UNAVAILABLE = 15 /* an error in every MPI */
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

/* A loop of MPI_Waitany would write each of its requests in each call, so that is done only for a few. */
static void write_requests(const MpiCall *call)
{
    enum {
        MOST_REPEATED_REQUESTS = 64
    };
    if (!call->completes_all && call->request_count > MOST_REPEATED_REQUESTS)
        return;
    for (int i = 0; i < call->request_count; i++) {
        MpiHandle request = mpi_handle_at(call->requests, (size_t)i);
        uint64_t start_ns = table_get(&request_starts, request);
        KspanRequest *record = start_ns ? thread_reserve(this_thread, sizeof *record) : NULL;
        if (!record)
            continue;
        record->call_start_ns = start_ns;
        record_commit(&record->head, KSPAN_REQUEST, 0, sizeof *record);
        if (call->completes_all)
            table_put(&request_starts, request, 0);
    }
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

#define MPI(name, before, after, ...)                                                                        \
    WRAPS(#name, FIRST_VERSION) int wrap_##name(PARAMETERS(__VA_ARGS__));                                    \
    int wrap_##name(PARAMETERS(__VA_ARGS__))                                                                 \
    {                                                                                                        \
        static RealFunction wrapped = {#name, "", NULL};                                                     \
        __typeof__(&wrap_##name) real = real_function(&wrapped, __builtin_return_address(0));                \
        if (!real)                                                                                           \
            return MPI_UNAVAILABLE;                                                                          \
        if (!mpi_library() || inside_collective(__builtin_frame_address(0)))                                 \
            return real(ARGUMENTS(__VA_ARGS__));                                                             \
        MpiCall state = {.record = &state.pending.record.collective, .is_recorded = true}, *call = &state;   \
        collective_start_record(&call->pending, #name);                                                      \
        before;                                                                                              \
        OpenCall *open = begin(call, __builtin_frame_address(0));                                            \
        int result = real(ARGUMENTS(__VA_ARGS__));                                                           \
        if (can_be_completed(call, open, result))                                                            \
            after;                                                                                           \
        call_end(open, result);                                                                              \
        return result;                                                                                       \
    }
#include "intercept/mpi_calls.def"
