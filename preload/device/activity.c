#include "device/activity.h"

#include "device/output.h"
#include "device/shape.h"
#include "device/unified_memory.h"
#include "trace/definitions.h"

#include <stdlib.h>
#include <sys/mman.h>

/* CUPTI holds back a whole buffer while one of its records is unfinished, so the buffers are small. */
enum {
    BUFFER_BYTES = 64 * 1024,
    MAX_SPARE_BUFFERS = 256,
    CLOCK_READINGS = 4,
    CLOCK_STEP_NS = 20000
};

/* Later versions of these records only add fields at the end, so these types can read them too. */
typedef CUpti_ActivityKernel9 KernelActivity;
typedef CUpti_ActivityMemcpy5 CopyActivity;
typedef CUpti_ActivityMemcpyPtoP4 PeerCopyActivity;
typedef CUpti_ActivityMemset4 FillActivity;

typedef struct {
    uint8_t records[BUFFER_BYTES - sizeof(uint64_t)];
    uint64_t mark; /* the value of `mark` when the buffer was lent to CUPTI */
} Buffer;

uint32_t activity_unwanted[UNWANTED_SLOTS];
uint32_t activity_first_unwanted;
bool activity_expected;

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer *spare[MAX_SPARE_BUFFERS];
static uint32_t spare_count, lent_count;
static uint32_t mark, lent_before_mark;

/* True when no window is open, and every launch call of the last window has returned. */
static bool paused;
static uint64_t paused_at_ns;

/* Our clock minus CUPTI's. CUPTI is left with its default clock, because a process can replace that only
 * once, and the program's own profiler may need to. The offset changes when the wall clock is set, and it
 * drifts under WSL. */
static uint64_t clock_offset_ns;

/* Reads CUPTI's clock between two readings of ours, several times, and uses the fastest attempt. The offset
 * is updated only if it has changed by more than the measurement error plus CLOCK_STEP_NS. */
static void measure_clock(void)
{
    uint64_t offset_ns = 0, min_error_ns = UINT64_MAX;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t cupti_ns, before = now_ns();
        CUptiResult result = cupti.GetTimestamp(&cupti_ns);
        uint64_t error_ns = now_ns() - before;
        if (result == CUPTI_SUCCESS && error_ns < min_error_ns) {
            min_error_ns = error_ns;
            offset_ns = before + error_ns / 2 - cupti_ns;
        }
    }
    if (min_error_ns != UINT64_MAX &&
        (uint64_t)llabs((int64_t)(offset_ns - clock_offset_ns)) > CLOCK_STEP_NS + min_error_ns)
        STORE(clock_offset_ns, offset_ns);
}

/* CUPTI before 12.9 can crash if it asks for a buffer and gets none, so the number of buffers is not limited
 * here. The device's own queues limit it, because a buffer comes back once it is full and its work is
 * done. */
static void CUPTIAPI lend_buffer(uint8_t **records, size_t *size, size_t *max_records)
{
    PRESERVE_THREAD_STATE;
    LOCKED(&pool_lock);
    Buffer *buffer = spare_count ? spare[--spare_count]
                                 : mmap(NULL, sizeof *buffer, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    *records = NULL;
    *size = *max_records = 0;
    if (buffer == MAP_FAILED)
        return;
    buffer->mark = mark;
    *records = buffer->records;
    *size = sizeof buffer->records;
    lent_count++;
}

static void reclaim_buffer(Buffer *buffer)
{
    LOCKED(&pool_lock);
    lent_count--;
    lent_before_mark -= buffer->mark != mark;
    if (spare_count < MAX_SPARE_BUFFERS)
        spare[spare_count++] = buffer;
    else
        munmap(buffer, sizeof *buffer);
}

static void set_work(KspanWork *work, uint32_t correlation, uint64_t start, uint64_t end, uint32_t stream,
                     uint32_t device)
{
    bool timed = start && end >= start;
    uint64_t offset_ns = LOAD(clock_offset_ns);
    work->correlation = correlation;
    work->start_ns = timed ? start + offset_ns : 0;
    work->end_ns = timed ? end + offset_ns : 0;
    work->stream_id = stream;
    work->device = at_most_16_bits(device);
}

#define SET_WORK(work, activity)                                                                             \
    set_work(work, (activity)->correlationId, (activity)->start, (activity)->end, (activity)->streamId,      \
             (activity)->deviceId)

/* Nearly all records are kernels, so these are built directly in the chunk, without a copy. */
static void write_kernel(const KernelActivity *activity)
{
    uint32_t name = definitions_name(activity->name);
    size_t bytes = output_kernel_bytes(activity->graphNodeId);
    KspanKernel *kernel = output_reserve(bytes);
    if (!kernel)
        return;
    SET_WORK(&kernel->work, activity);
    kernel->work.registers = activity->registersPerThread;
    kernel->name = name;
    set_shape(&kernel->shape, dimensions(activity->gridX, activity->gridY, activity->gridZ),
              dimensions(activity->blockX, activity->blockY, activity->blockZ),
              (uint32_t)activity->dynamicSharedMemory);
    kernel->shape.static_shared_bytes = at_most_16_bits((uint32_t)activity->staticSharedMemory);
    if (activity->graphNodeId)
        kernel->graph_node = activity->graphNodeId;
    record_commit(&kernel->work.head, KSPAN_KERNEL, 0, bytes);
}

static KspanDirection direction_of(uint8_t kind)
{
    static const uint8_t directions[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = KSPAN_H2D, [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = KSPAN_H2D,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = KSPAN_D2H, [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = KSPAN_D2H,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = KSPAN_D2D, [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = KSPAN_D2D,
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = KSPAN_D2D, [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = KSPAN_D2D,
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = KSPAN_H2H, [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = KSPAN_P2P};
    return kind < COUNT_OF(directions) ? directions[kind] : KSPAN_UNKNOWN_DIRECTION;
}

/* Returns whether the work was launched outside a window. Correlation ids increase, so while recording is
 * paused, every id from activity_first_unwanted on is unwanted. This also covers calls that the recorder does
 * not intercept, and ids whose slot has been overwritten. */
static bool is_unwanted(uint32_t correlation)
{
    uint32_t first = LOAD(paused) ? LOAD(activity_first_unwanted) : 0;
    if (first && correlation && (int32_t)(correlation - first) >= 0)
        return true;
    return correlation && LOAD(activity_unwanted[correlation % UNWANTED_SLOTS]) == correlation;
}

#define WRITE_TRANSFER(activity, type, flags, direction, peer_device)                                        \
    do {                                                                                                     \
        DeviceRecord record = {.transfer = {{.head = {type, flags, 0}},                                      \
                                            (activity)->bytes,                                               \
                                            direction,                                                       \
                                            peer_device,                                                     \
                                            (activity)->graphNodeId}};                                       \
        SET_WORK(&record.work, activity);                                                                    \
        if (!is_unwanted(record.work.correlation))                                                           \
            output_write(&record);                                                                           \
    } while (0)

static uint8_t flags_of(const CopyActivity *copied)
{
    bool pageable = copied->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                    copied->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    return pageable ? KSPAN_PAGEABLE : 0;
}

static void write_unified_memory(const UnifiedMemoryActivity *activity)
{
    DeviceRecord record;
    if (LOAD(paused) && activity->start + LOAD(clock_offset_ns) > LOAD(paused_at_ns))
        return;
    if (!unified_memory_describe(activity, &record))
        return;
    bool has_end = activity->counterKind != CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT;
    set_work(&record.work, 0, activity->start, has_end ? activity->end : activity->start, 0,
             record.work.device);
    output_write(&record);
}

static void write_activity(const CUpti_Activity *activity)
{
    const KernelActivity *kernel = (const void *)activity;
    const CopyActivity *copied = (const void *)activity;
    const PeerCopyActivity *peer = (const void *)activity;
    const FillActivity *filled = (const void *)activity;
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !is_unwanted(kernel->correlationId))
        write_kernel(kernel);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        WRITE_TRANSFER(copied, KSPAN_MEMCPY, flags_of(copied), direction_of(copied->copyKind), -1);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        WRITE_TRANSFER(peer, KSPAN_MEMCPY, 0, KSPAN_P2P, (int32_t)peer->dstDeviceId);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        WRITE_TRANSFER(filled, KSPAN_MEMSET, 0, KSPAN_UNKNOWN_DIRECTION, -1);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        write_unified_memory((const void *)activity);
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped &&
        !(LOAD(paused) && activity_is_drained())) {
        LOCKED(&output_lock);
        output_count_dropped(dropped);
    }
}

static void write_records(uint8_t *buffer, size_t used)
{
    LOCKED(&output_lock);
    CUpti_Activity *activity = NULL;
    const uint8_t *last_good = NULL;
    CUptiResult result;
    while ((result = cupti.ActivityGetNextRecord(buffer, used, &activity)) == CUPTI_SUCCESS) {
        write_activity(activity);
        last_good = (const uint8_t *)activity;
    }
    if (result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return;
    /* An incomplete record hides the records after it. Their number is estimated by assuming that they are
     * all kernels. */
    size_t hidden = (size_t)(buffer + used - (last_good ? last_good : buffer)) / sizeof(KernelActivity);
    hidden -= last_good && hidden;
    output_count_dropped(hidden ? hidden : 1);
}

static void CUPTIAPI buffer_completed(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                      size_t used)
{
    (void)size;
    PRESERVE_THREAD_STATE;
    if (buffer && used)
        write_records(buffer, used);
    if (buffer)
        reclaim_buffer((Buffer *)buffer);
    count_dropped(context, stream);
}

/* CUPTI_ACTIVITY_KIND_KERNEL would serialize kernels, so the concurrent kind is used. Only that first kind is
 * required: failures to enable the others are ignored. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

CUptiResult activity_start(void)
{
    measure_clock();
    CUptiResult result = cupti.ActivityRegisterCallbacks(lend_buffer, buffer_completed);
    if (result == CUPTI_SUCCESS)
        result = cupti.ActivityEnable(kinds[0]);
    for (size_t i = 1; i < COUNT_OF(kinds) && result == CUPTI_SUCCESS; i++)
        cupti.ActivityEnable(kinds[i]);
    return result;
}

void activity_stop(void)
{
    activity_flush(true);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        cupti.ActivityDisable(kinds[i]);
    unified_memory_stop();
    activity_flush(true);
}

bool activity_flush(bool force)
{
    measure_clock();
    CUptiResult result = cupti.ActivityFlushAll(force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    count_dropped(NULL, 0);
    return result != CUPTI_ERROR_NOT_INITIALIZED && result != CUPTI_ERROR_INVALID_OPERATION;
}

bool activity_holds_buffers(void)
{
    LOCKED(&pool_lock);
    return lent_count > 0;
}

void activity_mark(void)
{
    LOCKED(&pool_lock);
    mark++;
    lent_before_mark = lent_count;
    STORE(activity_first_unwanted, 0);
}

bool activity_is_drained(void)
{
    LOCKED(&pool_lock);
    return lent_before_mark == 0;
}

void activity_set_paused(bool is_paused)
{
    if (is_paused)
        activity_mark();
    STORE(paused_at_ns, now_ns());
    STORE(paused, is_paused);
}
