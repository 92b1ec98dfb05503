#include "cupti/cupti_double.h"

#include <dlfcn.h>
#include <unistd.h>

#include "device/clock.h"

/* What a later version of CUPTI might add to each record. */
#define GROWTH_BYTES 24
#define WORK_BEFORE_FATAL_ERROR 20

static size_t record_bytes(CUpti_ActivityKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return sizeof(CUpti_ActivityKernel10);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return sizeof(CUpti_ActivityGraphTrace2);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
        return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return sizeof(CUpti_ActivitySynchronization2);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
        return sizeof(CUpti_ActivityExternalCorrelation);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return sizeof(CUpti_ActivityUnifiedMemoryCounter3);
    case CUPTI_ACTIVITY_KIND_DEVICE:
        return sizeof(CUpti_ActivityDevice5);
    default:
        return 0;
    }
}

size_t records_stride(CUpti_ActivityKind kind)
{
    size_t bytes = record_bytes(kind);
    return bytes && sim_quirk(QUIRK_LARGE) ? bytes + GROWTH_BYTES : bytes;
}

static typeof(&cuptiActivityGetNextRecord) real_iterator;

/* The library is loaded early, so that its exit handlers run after those of a client. */
__attribute__((constructor)) static void find_real_iterator(void)
{
    const char *path = sim_settings()->iterator_library;
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    real_iterator = library ? dlsym(library, "cuptiActivityGetNextRecord") : NULL;
    if (path && !real_iterator)
        sim_misuse("SIM_ITERATOR: %s", dlerror());
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes, CUpti_Activity **record)
{
    if (real_iterator)
        return real_iterator(buffer, validBufferSizeBytes, record);
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;
    uint8_t *next = *record ? (uint8_t *)*record + records_stride((*record)->kind) : buffer;
    if (next < buffer || next > buffer + validBufferSizeBytes)
        sim_misuse("cuptiActivityGetNextRecord must start from a null record in each buffer");
    if (next == buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return records_stride((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

#define ADD(record, ...)                                                                                     \
    do {                                                                                                     \
        if (activity_enabled((record).kind))                                                                 \
            buffers_add(&(record), sizeof(record),                                                           \
                        (Timing){__VA_ARGS__, .start_offset = offsetof(typeof(record), start)});             \
    } while (0)

/* Before CUDA 13.1 Update 1, turning activity off and on again corrupts the correlation ids of graph
 * launches. */
static uint32_t correlation_of(const Op *op)
{
    return op->graph_id && sim_quirk(QUIRK_FRAGILE_SWITCH) && activity_was_switched() ? 0 : op->correlation;
}

#define ORIGIN(op)                                                                                           \
    .deviceId = (op)->device, .contextId = (op)->context_id, .streamId = (op)->stream_id,                    \
    .correlationId = correlation_of(op), .graphId = (op)->graph_id

static void add_kernel(Op *op, const Work *work)
{
    CUpti_ActivityKernel10 record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        ORIGIN(op),
        .graphNodeId = op->node_id,
        .name = work->kernel->name,
        .registersPerThread = work->kernel->registers,
        .staticSharedMemory = work->kernel->static_shared_bytes,
        .dynamicSharedMemory = work->shared_bytes,
        .gridX = work->grid[0],
        .gridY = work->grid[1],
        .gridZ = work->grid[2],
        .blockX = work->block[0],
        .blockY = work->block[1],
        .blockZ = work->block[2],
    };
    ADD(record, .op = op);
}

#define COPY(op, work)                                                                                       \
    ORIGIN(op), .graphNodeId = (op)->node_id, .copyKind = (work)->direction, .srcKind = (work)->from.kind,   \
                .dstKind = (work)->to.kind, .bytes = (work)->bytes,                                          \
                .flags = (work)->asynchronous ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0

static void add_copy(Op *op, const Work *work)
{
    if (work->direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
        CUpti_ActivityMemcpyPtoP4 record = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                            COPY(op, work),
                                            .srcDeviceId = work->from.device,
                                            .dstDeviceId = work->to.device};
        ADD(record, .op = op);
    } else {
        CUpti_ActivityMemcpy6 record = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                        COPY(op, work),
                                        .runtimeCorrelationId = op->correlation,
                                        .copyCount = 1};
        ADD(record, .op = op);
    }
}

static void add_memset(Op *op, const Work *work)
{
    CUpti_ActivityMemset4 record = {.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                    ORIGIN(op),
                                    .graphNodeId = op->node_id,
                                    .value = work->value,
                                    .bytes = work->bytes,
                                    .memoryKind = work->to.kind,
                                    .flags = work->asynchronous ? CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC : 0};
    ADD(record, .op = op);
}

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define FAULT_GROUP_BYTES (2 << 20)

static void add_counter(CUpti_ActivityUnifiedMemoryCounterKind kind, const Op *op, uint64_t value,
                        uint32_t flags, int64_t start_ns, int64_t end_ns)
{
    bool to_device = kind == COUNTER(BYTES_TRANSFER_HTOD);
    CUpti_ActivityUnifiedMemoryCounter3 record = {.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                                  .counterKind = kind,
                                                  .value = value,
                                                  .srcId = to_device ? UINT32_MAX : (uint32_t)op->device,
                                                  .dstId = to_device ? (uint32_t)op->device : UINT32_MAX,
                                                  .streamId = UINT32_MAX,
                                                  .flags = flags};
    if (activity_counts(kind))
        ADD(record, .start_ns = start_ns, .end_ns = end_ns);
}

/* The host is taken to have touched the pages before the launch. The driver needs half of a fault's time to
 * move them. */
static void add_faults(const Op *op, uint64_t bytes)
{
    int64_t fault_ns = sim_fault_ns(bytes), end_ns = op->start_ns + fault_ns;
    add_counter(COUNTER(CPU_PAGE_FAULT_COUNT), op, (uintptr_t)add_faults, 0, sim_now_ns(), 0);
    add_counter(COUNTER(GPU_PAGE_FAULT), op, bytes / FAULT_GROUP_BYTES, 0, op->start_ns, end_ns);
    add_counter(COUNTER(BYTES_TRANSFER_HTOD), op, bytes,
                CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE, end_ns - fault_ns / 2, end_ns);
}

void records_add_work(Op *op)
{
    static _Atomic uint64_t count;
    if (sim_quirk(QUIRK_FATAL) && ++count == WORK_BEFORE_FATAL_ERROR)
        callbacks_fail();
    if (sim_quirk(QUIRK_SILENT) || (op->node_id && activity_enabled(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)))
        return;
    if (op->work.kind == WORK_KERNEL) {
        add_kernel(op, &op->work);
        if (op->work.bytes && op->end_ns)
            add_faults(op, op->work.bytes);
    } else if (op->work.kind == WORK_PREFETCH && op->end_ns) {
        bool to_device = op->work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
        add_counter(to_device ? COUNTER(BYTES_TRANSFER_HTOD) : COUNTER(BYTES_TRANSFER_DTOH), op,
                    op->work.bytes, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER, op->start_ns,
                    op->end_ns);
    } else if (op->work.kind == WORK_COPY) {
        add_copy(op, &op->work);
    } else if (op->work.kind == WORK_MEMSET) {
        add_memset(op, &op->work);
    } else if (op->work.kind == WORK_GRAPH) {
        CUpti_ActivityGraphTrace2 record = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, ORIGIN(op)};
        ADD(record, .op = op);
    }
}

/* A driver call inside a runtime call has no record of its own. */
void records_add_call(const Call *call)
{
    bool runtime = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    CUpti_ActivityKind kind = runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    if (call->outer)
        return;
    CUpti_ActivityAPI record = {.kind = kind,
                                .cbid = call->id,
                                .processId = getpid(),
                                .threadId = activity_thread_id(),
                                .correlationId = call->correlation,
                                .returnValue = call->status};
    ADD(record, .start_ns = call->start_ns, .end_ns = sim_now_ns());
}

void records_add_wait(CUpti_ActivitySynchronizationType type, const Stream *stream, uint32_t event_id)
{
    const Call *call = sim_current_call();
    const Context *context = stream ? stream->context : sim_context_current();
    CUpti_ActivitySynchronization2 record = {
        .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
        .type = type,
        .correlationId = call->correlation,
        .contextId = context ? context->id : 0,
        .streamId = stream ? stream->id : CUPTI_SYNCHRONIZATION_INVALID_VALUE,
        .cudaEventId = event_id ? event_id : CUPTI_SYNCHRONIZATION_INVALID_VALUE,
    };
    ADD(record, .start_ns = call->start_ns, .end_ns = sim_now_ns());
}

void records_add_devices(void)
{
    for (int device = 0; device < sim_settings()->devices; device++) {
        CUpti_ActivityDevice5 record = {.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                                        .id = device,
                                        .name = SIM_DEVICE_NAME,
                                        .globalMemorySize = sim_settings()->memory_bytes,
                                        .isCudaVisible = 1};
        buffers_add(&record, sizeof record, (Timing){0});
    }
}
