/* Wrappers of NCCL's functions. They see the calls only if NCCL is a shared library; see also nccl_ranges.h.
 */
#include "base/libraries.h"
#include "intercept/collectives.h"
#include "intercept/parameters.h"

enum {
    NCCL_SYSTEM_ERROR = 2,
    UNIQUE_ID_BYTES = 128
};

typedef struct {
    char bytes[UNIQUE_ID_BYTES];
} UniqueId;

/* All ranks must use the same id for one communicator. NCCL's own hash is not always available, so the id is
 * derived from arguments that are equal on all ranks. */
typedef struct {
    uint64_t id; /* 0 if unknown */
    int32_t rank, size;
    uint32_t splits;
} Communicator;

typedef struct {
    PendingCall pending;
    const void *caller;
    KspanCollective *record; /* set after the call returns; points into the chunk, or else into `pending` */
} NcclCall;

static Table communicators; /* by handle */

static Communicator *communicator_of(const void *handle)
{
    Communicator *known = table_get_pointer(&communicators, (uintptr_t)handle);
    if (!known && handle && (known = permanent_memory(sizeof *known))) {
        known->rank = known->size = -1;
        table_put(&communicators, (uintptr_t)handle, (uintptr_t)known);
    }
    return known;
}

static void nothing(NcclCall *call)
{
    (void)call;
}

static void set_communicator(NcclCall *call, const void *handle)
{
    const Communicator *communicator = communicator_of(handle);
    if (communicator) {
        call->pending.record.collective.communicator = communicator->id;
        call->pending.record.collective.rank = communicator->rank;
        call->pending.record.collective.size = communicator->size;
    }
}

static void set_transfer(NcclCall *call, const void *handle, size_t count, int type, int peer,
                         const void *stream)
{
    static const uint8_t type_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1}; /* by ncclDataType_t */
    set_communicator(call, handle);
    KspanCollective *record = &call->pending.record.collective;
    record->stream = on_stream(&call->pending, stream);
    record->bytes = (unsigned)type < COUNT_OF(type_bytes) ? count * type_bytes[type] : KSPAN_UNKNOWN_BYTES;
    record->peer = peer;
}

static void set_init_args(NcclCall *call, const UniqueId *id, int rank, int size)
{
    call->pending.record.collective.communicator = id ? hash_bytes(id, sizeof *id) : 0;
    call->pending.record.collective.rank = rank;
    call->pending.record.collective.size = size;
}

/* Every rank of the parent takes part in each split, so `splits` has the same value on all of them. */
static void set_split_id(NcclCall *call, const void *handle, int color)
{
    Communicator *parent = communicator_of(handle);
    if (parent && parent->id)
        call->pending.record.collective.communicator =
            hash_mix(parent->id + ++parent->splits, (uint64_t)color) | 1;
}

static void set_shrunk_id(NcclCall *call, const void *handle, const int *excluded, int count)
{
    const Communicator *parent = communicator_of(handle);
    uint64_t id = parent ? parent->id : 0;
    for (int i = 0; id && excluded && i < count; i++)
        id += hash_mix((uint64_t)excluded[i], 1);
    call->pending.record.collective.communicator = id;
}

static void store_communicator(const void *handle, uint64_t id, int32_t rank, int32_t size)
{
    Communicator *communicator = communicator_of(handle);
    if (communicator)
        *communicator = (Communicator){id, rank, size, 0};
}

/* Forgets the communicator, because NCCL may reuse its handle for another one. */
static void forget_communicator(NcclCall *call, const void *handle)
{
    set_communicator(call, handle);
    store_communicator(handle, 0, -1, -1);
}

static void store_new(NcclCall *call, void *const *handle)
{
    if (handle)
        store_communicator(*handle, call->record->communicator, call->record->rank, call->record->size);
}

static void store_all_new(NcclCall *call, void *const *handles, int count)
{
    if (!call->record->communicator)
        call->record->communicator = hash_mix(now_ns(), (uintptr_t)handles) | 1;
    call->record->size = count;
    for (int rank = 0; handles && rank < count; rank++)
        store_communicator(handles[rank], call->record->communicator, rank, count);
}

static int32_t query_nccl(RealFunction *function, const NcclCall *call, void *handle)
{
    PRESERVE_THREAD_STATE;
    int (*real)(void *, int *) = real_function(function, call->caller);
    int answer = -1;
    return real && real(handle, &answer) == 0 ? answer : -1;
}

/* Asks NCCL for the rank and size if they are still unknown. A non-blocking communicator may be queried only
 * when it is ready, and a successful call shows that it is. */
static void query_rank_and_size(NcclCall *call, void *handle, int result)
{
    static RealFunction user_rank = {"ncclCommUserRank", "", NULL}, count = {"ncclCommCount", "", NULL};
    Communicator *communicator = communicator_of(handle);
    if (result != 0 || !communicator || (communicator->rank >= 0 && communicator->size > 0))
        return;
    call->record->rank = communicator->rank = query_nccl(&user_rank, call, handle);
    call->record->size = communicator->size = query_nccl(&count, call, handle);
}

#define NCCL(name, before, after, ...)                                                                       \
    WRAPS(#name, FIRST_VERSION) int wrap_##name(PARAMETERS(__VA_ARGS__));                                    \
    int wrap_##name(PARAMETERS(__VA_ARGS__))                                                                 \
    {                                                                                                        \
        static RealFunction wrapped = {#name, "", NULL};                                                     \
        NcclCall state = {.caller = __builtin_return_address(0)}, *call = &state;                            \
        __typeof__(&wrap_##name) real = real_function(&wrapped, call->caller);                               \
        if (!real)                                                                                           \
            return NCCL_SYSTEM_ERROR;                                                                        \
        if (inside_collective(FRAME_LIMIT()))                                                                \
            return real(ARGUMENTS(__VA_ARGS__));                                                             \
        collective_start_record(&call->pending, #name);                                                      \
        before;                                                                                              \
        OpenCall *open = call_begin(&call->pending, __builtin_frame_address(0));                             \
        int result = real(ARGUMENTS(__VA_ARGS__));                                                           \
        call->record = open && open->record ? &open->record->collective : &call->pending.record.collective;  \
        if (result == 0 || result == KSPAN_NCCL_IN_PROGRESS)                                                 \
            after;                                                                                           \
        call_end(open, result);                                                                              \
        return result;                                                                                       \
    }
#include "intercept/nccl_calls.def"
