#include "intercept/calls.h"

#include "base/options.h"
#include "device/driver.h"
#include "device/events.h"
#include "device/timing.h"
#include "intercept/autograd.h"
#include "intercept/captures.h"
#include "intercept/held_memory.h"
#include "intercept/injection.h"
#include "intercept/kernels.h"
#include "intercept/rows.h"
#include "interpreter/call_sites.h"
#include "process/process.h"
#include "process/window.h"
#include "trace/definitions.h"
#include "trace/stacks.h"

#include <string.h>

static void define_names(void)
{
    _Static_assert(ROW_LIMIT - 1 <= RESERVED_NAMES, "a row's number is also the id of its name");
    static const char *const symbols[] = {
#define ROW(row, name, ...) #name,
#include "intercept/rows.def"
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        /* Use the name as it is written in source code, without a leading "__" or a suffix such as "_v2". */
        const char *name = symbols[i] + strspn(symbols[i], "_");
        definitions_add(KSPAN_NAME, i + 1, name, strcspn(name, "_"));
    }
    kernels_clear_name_ids();
}

void calls_start(void)
{
    process_first_cuda_call(define_names);
}

OpenCall *call_enclosing(Thread *thread, const void *frame)
{
    OpenCall *call;
    while ((call = call_innermost(thread))) {
        /* After CUPTI is handed over, no exit callback will come for a call that a callback opened. */
        bool left = call->frame ? call_frame_is_gone(call, frame)
                                : call->type != KSPAN_COLLECTIVE && !timing_has_callbacks();
        if (!left)
            break;
        thread_abandon_call(thread);
    }
    return call;
}

static bool switches_window(const PendingCall *pending)
{
    return pending->effect == EFFECT_OPENS_WINDOW || pending->effect == EFFECT_CLOSES_WINDOW;
}

/* In a Python program, the line of Python says more about a wait or a query than the native stack does. */
static bool wants_stack(const Thread *thread, KspanType type, bool is_minor)
{
    if (options.stacks != STACKS_AUTO || thread->call_count)
        return options.stacks == STACKS_ON && !thread->call_count;
    if (thread->open_operators || is_minor)
        return false;
    return !python.minor || call_puts_work_on_device(type) || type == KSPAN_ALLOCATE || type == KSPAN_FREE ||
           type == KSPAN_COLLECTIVE;
}

bool call_wants_launch_stack(void)
{
    Thread *thread = thread_current();
    if (UNLIKELY(!thread))
        return false;
    if (UNLIKELY(!LOAD(process_called_cuda)))
        calls_start();
    return window_is_open() && wants_stack(thread, KSPAN_LAUNCH, false);
}

/* A call that only queues work shares the line of its operator. One that may block always gets its own,
 * because an operator can call back into Python. */
static uint32_t python_caller(const Thread *thread, KspanType type)
{
    if (LIKELY(!python.minor) || thread->call_count)
        return 0;
    bool may_block = type == KSPAN_COPY || type == KSPAN_ALLOCATE || type == KSPAN_FREE ||
                     (type >= KSPAN_EVENT_SYNC && type <= KSPAN_COLLECTIVE);
    return may_block || (!thread->open_operators && call_puts_work_on_device(type)) ? call_sites_own() : 0;
}

static void apply_effect_before(const PendingCall *pending)
{
    if (pending->effect == EFFECT_OPENS_WINDOW)
        window_set_by_program(true);
    else if (pending->effect == EFFECT_ENDS_CONTEXT)
        injection_context_ends((CUcontext)(uintptr_t)pending->object, -1);
    else if (pending->effect == EFFECT_ENDS_DEVICE)
        injection_context_ends(NULL, pending->object == CURRENT_DEVICE ? -1 : (int)pending->object);
    else if (pending->effect == EFFECT_RELEASES_DEVICE)
        injection_context_may_end();
}

/* A closing window waits for the launches that saw it open. So the thread sets `launching` before it checks
 * the window. */
static bool enter_window(Thread *thread, KspanType type)
{
    STORE(thread->launching, call_puts_work_on_device(type));
    if (UNLIKELY(!thread->has_launched) && (type == KSPAN_LAUNCH || type == KSPAN_GRAPH_LAUNCH)) {
        thread->usual_signal_mask = thread_blocked_signals();
        thread->has_launched = true;
    }
    if (LIKELY(window_is_open()))
        return true;
    STORE(thread->launching, false);
    return false;
}

/* The pending record is copied after the clock is read. By then the stores that built it have completed, so
 * they do not stall the copy. */
__attribute__((always_inline)) static inline void write_call(Thread *thread, OpenCall *call,
                                                             const PendingCall *pending)
{
    CallRecord *record = call->record;
    uint32_t stack = pending->type == KSPAN_LAUNCH ? thread->launch_stack : 0, kernel = 0;
    if (!stack && wants_stack(thread, pending->type, pending->polls || switches_window(pending)))
        stack = stacks_take();
    if (pending->type == KSPAN_LAUNCH)
        kernel = pending->symbol ? definitions_name(pending->symbol) : kernel_name(pending->function);

    if (UNLIKELY(timing_may_use_events()) && call->frame && !call->captured)
        events_before(call);
    uint64_t start_ns = now_ns();
    if (LIKELY(pending->type == KSPAN_LAUNCH)) {
        record->launch = pending->record.launch;
        record->launch.kernel = kernel;
    } else {
        memcpy(record, &pending->record, pending->bytes);
    }
    record->call.start_ns = start_ns;
    record->call.stack = stack;
    uint8_t flags = 0;
    if (UNLIKELY(call->captured)) {
        flags = KSPAN_CAPTURED | (call->in_window ? 0 : KSPAN_BACKGROUND);
        thread->writer.chunk.has_capture = true;
    }
    record_commit(&record->call.head, pending->type, flags, pending->bytes);
}

/* The ledger needs a memory call's arguments and results even if the call is not recorded. It gets a record
 * that has no head, and is not in the file. */
static void fill_unrecorded(Thread *thread, OpenCall *call, const PendingCall *pending)
{
    call->record = &thread->unrecorded_calls[thread->call_count];
    *call->record = pending->record;
    call->record->call.head = (KspanHead){0};
    call->record->call.stack =
        pending->type == KSPAN_ALLOCATE && wants_stack(thread, KSPAN_ALLOCATE, false) ? stacks_take() : 0;
}

/* Launchers and compiler workers also start CUDA, but only to query the device. So only a launch, copy,
 * memset, allocation or communication counts as using it. */
static void note_early_call(KspanType type)
{
    if (!LOAD(process_called_cuda))
        calls_start();
    if (call_puts_work_on_device(type) || type == KSPAN_ALLOCATE || type == KSPAN_COLLECTIVE)
        process_note_device_use();
}

OpenCall *call_begin(PendingCall *pending, const void *frame)
{
    Thread *thread = thread_current();
    if (UNLIKELY(!thread))
        return NULL;
    if (UNLIKELY(!LOAD(process_uses_device)))
        note_early_call(pending->type);
    if (UNLIKELY(thread->call_count)) {
        if (frame)
            call_enclosing(thread, frame);
        if (thread->call_count == MAX_OPEN_CALLS)
            return NULL;
    }
    if (UNLIKELY(pending->effect))
        apply_effect_before(pending);
    autograd_check_thread(thread);

    OpenCall *call = &thread->calls[thread->call_count];
    *call = (OpenCall){.frame = frame,
                       .caller = frame ? frame_return_address(frame) : NULL,
                       .stream = pending->stream,
                       .object = pending->object,
                       .address = pending->address,
                       .pitch = pending->pitch,
                       .name = pending->record.call.name,
                       .type = pending->type,
                       .effect = pending->effect,
                       .allocates_managed = pending->type == KSPAN_ALLOCATE &&
                                            pending->record.memory.memory == KSPAN_MANAGED_MEMORY,
                       .in_window = enter_window(thread, pending->type)};
    call->captured = UNLIKELY(LOAD(captures_open)) && captures_track_call(call);

    if (LIKELY(call->in_window) || call->captured)
        call->record =
            thread_reserve_with_caller(thread, pending->bytes, python_caller(thread, pending->type));
    if (LIKELY(call->record))
        write_call(thread, call, pending);
    else if (call->in_window)
        writer_count_dropped(&thread->writer, 1);
    else if (call_changes_memory(pending->type))
        fill_unrecorded(thread, call, pending);
    if (pending->type == KSPAN_LAUNCH)
        thread->launch_stack = 0;
    thread->call_count++;
    return call;
}

int32_t *call_missing_device(OpenCall *call)
{
    CallRecord *record = call->record;
    int32_t *device = NULL;
    if (record && call->type == KSPAN_ALLOCATE && record->memory.memory != KSPAN_PINNED_MEMORY)
        device = &record->memory.device;
    else if (record && call->type == KSPAN_DEVICE_SYNC)
        device = &record->sync.device;
    return device && *device < 0 ? device : NULL;
}

static void read_outputs(OpenCall *call, int result)
{
    if (call->type == KSPAN_ALLOCATE) {
        KspanMemory *memory = &call->record->memory;
        memory->address = result == 0 && call->address ? *call->address : 0;
        if (call->pitch)
            memory->bytes *= memory->address ? *call->pitch : 0;
    }
    if (call->type == KSPAN_RETAIN)
        call->record->mapping.handle = result == 0 && call->address ? *call->address : 0;
    /* The driver must not be called inside a callback. In that case the device has already come from
     * CUPTI. */
    int32_t *device =
        (result == 0 || result == KSPAN_NO_MEMORY) && call->frame ? call_missing_device(call) : NULL;
    if (device)
        *device = driver_current_device();
}

static void apply_effect_after(const OpenCall *call, int result)
{
    if (call->effect == EFFECT_CLOSES_WINDOW)
        window_set_by_program(false);
    else if (call->effect == EFFECT_BEGINS_CAPTURE && result == 0)
        captures_begin(call->stream);
    else if (call->effect == EFFECT_ENDS_CAPTURE)
        captures_end(call->stream, result);
    else if (call->effect == EFFECT_RELEASES_DEVICE)
        timing_release_ended((int)call->object);
}

void call_end(OpenCall *call, int result)
{
    Thread *thread = this_thread;
    if (UNLIKELY(!call || call != call_innermost(thread))) {
        /* The call is not the innermost one. If it is not open at all, it was wrongly abandoned earlier, or
         * it began in the parent before a fork. Otherwise, the calls inside it never returned, and are ended
         * here. */
        if (!call || !thread || call < thread->calls || call >= thread->calls + thread->call_count)
            return;
        while (call != call_innermost(thread))
            thread_abandon_call(thread);
    }
    uint64_t end_ns = call->record ? now_ns() : 0;
    if (UNLIKELY(!LOAD(timing_cuda_is_ready)) && call->type != KSPAN_COLLECTIVE)
        injection_after_early_call(result, call->frame);
    if (LIKELY(call->record)) {
        if (call->type != KSPAN_LAUNCH)
            read_outputs(call, result);
        if (UNLIKELY(call->timed || LOAD(timing_state) == TIMING_BY_EVENTS) && call->frame && call->in_window)
            events_after(call, result);
        call->record->call.result = (unsigned)result < KSPAN_RESULT_UNWOUND ? result : cudaErrorUnknown;
        STORE(call->record->call.end_ns, end_ns);
        if (UNLIKELY(call_changes_memory(call->type)) && result == 0 && !call->captured)
            held_memory_follow_call(call);
    } else if (call->in_window && call->frame && result == 0 && LOAD(timing_state) == TIMING_BY_EVENTS) {
        events_count_dropped(call);
    }
    if (UNLIKELY(call->allocates_managed) && result == 0)
        timing_trace_unified_memory();
    STORE(thread->launching, false);
    thread->call_count--;
    if (UNLIKELY(call->effect))
        apply_effect_after(call, result);
}
