/* Activity buffers. A record is placed in the client's buffer when its work is queued, and gets its times
 * when the buffer is returned. So one unfinished kernel holds back a whole buffer, as in the real CUPTI. */
#include "cupti/cupti_double.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "device/clock.h"
#include "device/log.h"

#define LATENESS_NS 150000000
#define WORKER_SLEEP_NS 20000000
#define MAX_IDLE_ROUNDS 10
#define DROP_EVERY 7
#define UNTIME_EVERY 5

typedef struct {
    size_t offset, stride;
    Timing timing;
    const char *work; /* the kernel's name; "" for other device work; NULL for a host record */
    uint32_t correlation;
    bool untimed;
} Slot;

typedef struct Buffer {
    uint8_t *bytes;
    size_t capacity, used, max_records;
    Slot *slots;
    size_t count, finished_count;
    bool full;
    struct Buffer *next;
} Buffer;

/* `delivery` is taken before `lock`, and held while the client reads a buffer. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, delivery = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc _Atomic complete;
static Buffer *oldest, *newest;
static bool worker_running;
static uint64_t device_records;
static _Atomic size_t dropped_count;
static _Atomic int64_t last_flush_ns;
static _Thread_local bool in_buffer_callback;

static const char *enter_client(void)
{
    in_buffer_callback = true;
    return sim_set_callback_place("a CUPTI buffer callback");
}

static void leave_client(const char *place)
{
    in_buffer_callback = false;
    sim_set_callback_place(place);
}

/* Releases the op as soon as its times are known. Thousands of live ops would fragment the program's heap and
 * slow down its own allocations, and a benchmark would blame that on the profiler. */
static void release_op_if_timed(Timing *timing)
{
    if (!timing->op || !timing->op->end_ns)
        return;
    timing->start_ns = timing->op->start_ns;
    timing->end_ns = timing->op->end_ns;
    sim_op_release(timing->op);
    timing->op = NULL;
}

static bool has_ended(Slot *slot, int64_t now_ns)
{
    release_op_if_timed(&slot->timing);
    return !slot->work || (!slot->timing.op && slot->timing.end_ns <= now_ns);
}

static bool is_ready(Slot *slot, int64_t now_ns)
{
    return has_ended(slot, now_ns) &&
           (!slot->work || !sim_quirk(QUIRK_LATE) || slot->timing.end_ns <= sim_awaited_ns() ||
            slot->timing.end_ns + LATENESS_NS <= now_ns);
}

static bool is_finished(Buffer *buffer)
{
    int64_t now_ns = sim_now_ns();
    while (buffer->finished_count < buffer->count && is_ready(&buffer->slots[buffer->finished_count], now_ns))
        buffer->finished_count++;
    return buffer->finished_count == buffer->count;
}

static void note_loss(const char *event, const Slot *slot)
{
    sim_log(event, slot->work ? slot->work : "", "\"correlation\":%u", slot->correlation);
}

static void fill_in_times(const Buffer *buffer, Slot *slot, int64_t now_ns)
{
    if (slot->work && (slot->untimed || !has_ended(slot, now_ns))) {
        note_loss("untimed", slot);
        if (sim_quirk(QUIRK_INVALID))
            ((CUpti_Activity *)(buffer->bytes + slot->offset))->kind = CUPTI_ACTIVITY_KIND_INVALID;
        return;
    }
    int64_t skew_ns = slot->work ? sim_settings()->skew_ns : 0;
    uint64_t times[2] = {timestamps_convert(slot->timing.start_ns + skew_ns),
                         timestamps_convert(slot->timing.end_ns + skew_ns)};
    memcpy(buffer->bytes + slot->offset + slot->timing.start_offset, times, sizeof times);
}

static void shuffle(Buffer *buffer)
{
    uint8_t *before = memcpy(sim_new(buffer->used), buffer->bytes, buffer->used);
    size_t offset = 0;
    for (size_t left = buffer->count; left; left--) {
        Slot *picked = &buffer->slots[sim_random(left) % left];
        memcpy(buffer->bytes + offset, before + picked->offset, picked->stride);
        offset += picked->stride;
        *picked = buffer->slots[left - 1];
    }
    free(before);
}

static void deliver_buffer(Buffer *buffer)
{
    timestamps_calibrate();
    int64_t now_ns = sim_now_ns();
    for (size_t i = 0; i < buffer->count; i++) {
        if (buffer->slots[i].timing.start_offset)
            fill_in_times(buffer, &buffer->slots[i], now_ns);
        sim_op_release(buffer->slots[i].timing.op);
    }
    if (sim_quirk(QUIRK_UNORDERED))
        shuffle(buffer);
    /* The buffer goes to the callback that was registered last, even if another client supplied it. */
    CUpti_BuffersCallbackCompleteFunc receive = complete;
    const char *place = enter_client();
    if (receive)
        receive(NULL, 0, buffer->bytes, buffer->capacity, buffer->used);
    leave_client(place);
    free(buffer->slots);
    free(buffer);
}

typedef enum {
    FULL_AND_FINISHED,
    FINISHED,
    ALL,
} BufferFilter;

/* Removes the chosen buffers from the list, and returns them. The caller holds the lock. */
static Buffer *take(BufferFilter filter)
{
    Buffer *taken = NULL, **taken_end = &taken;
    newest = NULL;
    for (Buffer **link = &oldest; *link;) {
        Buffer *buffer = *link;
        if (filter != ALL && ((filter == FULL_AND_FINISHED && !buffer->full) || !is_finished(buffer))) {
            newest = buffer;
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        if (sim_quirk(QUIRK_UNORDERED)) {
            buffer->next = taken;
            taken = buffer;
        } else {
            buffer->next = NULL;
            *taken_end = buffer;
            taken_end = &buffer->next;
        }
    }
    return taken;
}

static void deliver(BufferFilter filter)
{
    pthread_mutex_lock(&delivery);
    pthread_mutex_lock(&lock);
    Buffer *taken = take(filter);
    pthread_mutex_unlock(&lock);
    for (Buffer *next; taken; taken = next) {
        next = taken->next;
        deliver_buffer(taken);
    }
    pthread_mutex_unlock(&delivery);
}

/* This thread exits after it has been idle for a while, so that it does not keep the process alive. */
static void *deliver_full_buffers(void *unused)
{
    int idle_rounds = 0;
    for (bool more = true; more;) {
        sim_sleep(WORKER_SLEEP_NS);
        pthread_mutex_lock(&lock);
        idle_rounds = oldest && oldest->full ? 0 : idle_rounds + 1;
        more = worker_running = idle_rounds < MAX_IDLE_ROUNDS;
        pthread_mutex_unlock(&lock);
        if (!idle_rounds)
            deliver(FULL_AND_FINISHED);
    }
    return unused;
}

static bool has_room(const Buffer *buffer, size_t stride)
{
    return !buffer->full && buffer->used + stride <= buffer->capacity &&
           (!buffer->max_records || buffer->count < buffer->max_records);
}

static void ask_for_buffer(void)
{
    Buffer asked = {0};
    const char *place = enter_client();
    if (request)
        request(&asked.bytes, &asked.capacity, &asked.max_records);
    leave_client(place);
    if (request && !asked.bytes)
        sim_misuse("a client that refuses an activity buffer can crash CUPTI before 12.9");
    if (!asked.bytes)
        return;
    if ((uintptr_t)asked.bytes % 8)
        sim_misuse("an activity buffer must be aligned to 8 bytes");
    for (const Buffer *held = oldest; held; held = held->next)
        if (held->bytes == asked.bytes)
            sim_misuse("an activity buffer was given to CUPTI while CUPTI held it");
    Buffer *buffer = memcpy(sim_new(sizeof asked), &asked, sizeof asked);
    *(newest ? &newest->next : &oldest) = buffer;
    newest = buffer;
}

/* The caller holds the lock. */
static Buffer *buffer_with_room(size_t stride)
{
    if (newest && has_room(newest, stride))
        return newest;
    if (newest) {
        newest->full = true;
        if (!worker_running)
            sim_start_thread(deliver_full_buffers);
        worker_running = true;
    }
    ask_for_buffer();
    return newest && has_room(newest, stride) ? newest : NULL;
}

static void append(Buffer *buffer, const void *record, size_t bytes, Slot slot)
{
    if ((buffer->count & (buffer->count - 1)) == 0)
        buffer->slots = reallocarray(buffer->slots, 2 * buffer->count + 1, sizeof slot);
    if (!buffer->slots)
        abort();
    slot.offset = buffer->used;
    buffer->slots[buffer->count++] = slot;
    memcpy(buffer->bytes + slot.offset, record, bytes);
    memset(buffer->bytes + slot.offset + bytes, 0xa5, slot.stride - bytes);
    buffer->used += slot.stride;
}

void buffers_add(const void *record, size_t bytes, Timing timing)
{
    size_t stride = records_stride(((const CUpti_Activity *)record)->kind);
    Slot slot = {.stride = stride, .timing = timing};
    if (sim_op_retain(timing.op)) {
        slot.work = timing.op->work.kernel ? timing.op->work.kernel->name : "";
        slot.correlation = timing.op->correlation;
        release_op_if_timed(&slot.timing);
    }
    pthread_mutex_lock(&lock);
    device_records += slot.work != NULL;
    bool drop = slot.work && sim_quirk(QUIRK_DROPPED) && device_records % DROP_EVERY == 0;
    slot.untimed = sim_quirk(QUIRK_UNTIMED) && device_records % UNTIME_EVERY == 0;
    Buffer *buffer = drop ? NULL : buffer_with_room(stride);
    if (buffer) {
        append(buffer, record, bytes, slot);
    } else {
        dropped_count++;
        note_loss("dropped", &slot);
        sim_op_release(slot.timing.op);
    }
    pthread_mutex_unlock(&lock);
}

void buffers_check_flushed(const Call *call)
{
    pthread_mutex_lock(&lock);
    bool holding = oldest;
    pthread_mutex_unlock(&lock);
    if (holding && last_flush_ns < call->start_ns)
        sim_misuse("%s ends a context whose activity records were not flushed first", call->name);
}

void buffers_drop_pending(void)
{
    pthread_mutex_lock(&lock);
    for (Buffer *buffer = oldest; buffer; buffer = buffer->next) {
        for (size_t i = 0; i < buffer->count; i++) {
            note_loss("unflushed", &buffer->slots[i]);
            sim_op_release(buffer->slots[i].timing.op);
        }
        buffer->count = buffer->finished_count = buffer->used = 0;
    }
    pthread_mutex_unlock(&lock);
}

/* Records that were not flushed are lost. */
void buffers_detach(void)
{
    pthread_mutex_lock(&delivery);
    buffers_drop_pending();
    pthread_mutex_lock(&lock);
    request = NULL;
    complete = NULL;
    Buffer *lost = take(ALL);
    pthread_mutex_unlock(&lock);
    for (Buffer *next; lost; lost = next) {
        next = lost->next;
        free(lost->slots);
        free(lost);
    }
    pthread_mutex_unlock(&delivery);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    guard_entry(__func__);
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&lock);
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    guard_entry(__func__);
    if (in_stream_destroy_callback() || in_buffer_callback)
        sim_misuse("a flush inside the %s callback deadlocks",
                   in_buffer_callback ? "buffer" : "stream-destroy");
    if (!complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    last_flush_ns = sim_now_ns();
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? ALL : FINISHED);
    return CUPTI_SUCCESS;
}

/* The period is ignored: the worker thread only ever delivers full buffers. */
CUptiResult cuptiActivityFlushPeriod(uint32_t time)
{
    (void)time;
    guard_entry(__func__);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    if (!in_buffer_callback)
        guard_entry(__func__);
    return SIM_OUTPUT(dropped, atomic_exchange(&dropped_count, 0)) ? CUPTI_ERROR_INVALID_PARAMETER
                                                                   : CUPTI_SUCCESS;
}
