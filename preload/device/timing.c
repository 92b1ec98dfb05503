#include "device/timing.h"

#include "device/activity.h"
#include "device/events.h"
#include "device/output.h"
#include "device/unified_memory.h"
#include "trace/definitions.h"

#include <driver_types.h>
#include <stdio.h>

/* The longest that the program's first CUPTI call is delayed, so that running kernels can finish and be
 * timed. */
#define HANDOVER_TIMEOUT_NS (200 * MILLISECOND_NS)

#define CUPTI_ONLY_CALLS                                                                                     \
    "calls that only CUPTI can see "                                                                         \
    "(the static runtime, the driver API, cuBLAS, cuDNN, NCCL's kernels, Triton)"

TimingState timing_state;
bool timing_cuda_is_ready;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const TimingClient *client;
static bool started, subscribed, window_open, program_has_cupti;
static bool may_call_driver; /* true from the start of CUDA until the first exit handler */
static int releases;         /* how many calls that may destroy a context are in progress */

/* CUPTI may call its own exported functions, which the recorder wraps. This flag keeps those calls from being
 * mistaken for the program's. */
static THREAD_LOCAL bool in_cupti;

static void leave_cupti(const bool *unused)
{
    (void)unused;
    in_cupti = false;
}

#define ENTER_CUPTI                                                                                          \
    LOCKED(&lock);                                                                                           \
    __attribute__((cleanup(leave_cupti), unused)) const bool entered = in_cupti = true

bool timing_has_callbacks(void)
{
    return LOAD(subscribed);
}

static void use_source(TimingState state)
{
    SET_BITS(file_header->timings, state == TIMING_BY_CUPTI    ? KSPAN_TIMING_CUPTI
                                   : state == TIMING_BY_EVENTS ? KSPAN_TIMING_EVENTS
                                                               : 0);
    STORE(timing_state, state);
}

static void unsubscribe(bool finalize)
{
    if (EXCHANGE(subscribed, false))
        client->unsubscribe(finalize);
}

/* The recorder subscribes even with --device-timing none, because the callbacks report the calls that have no
 * wrapper. */
static CUptiResult start_cupti(void)
{
    CUptiResult result = client->subscribe();
    STORE(subscribed, result == CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS)
        return result;
    cupti_define_version();
    activity_set_paused(!window_open);
    if (options.timing != TIMING_NONE && (result = activity_start()) != CUPTI_SUCCESS)
        unsubscribe(false);
    return result;
}

static void fall_back_without_cupti(const char *reason)
{
    if (options.timing == TIMING_NONE) {
        note("The trace lacks " CUPTI_ONLY_CALLS ", because %s.", reason);
    } else if (options.timing == TIMING_CUPTI || !driver_can_time_with_events()) {
        note("Device times are missing, because %s.", reason);
    } else {
        note("CUDA events stand in for CUPTI, because %s.", reason);
        use_source(TIMING_BY_EVENTS);
    }
}

static unsigned long long elapsed_ms(void)
{
    return (now_ns() - file_header->start_ns) / MILLISECOND_NS;
}

static void note_handover(const char *when)
{
    ADD(file_header->cupti_handovers, 1);
    note("The program took over CUPTI %s. From then on the trace lacks device times, and " CUPTI_ONLY_CALLS
         ". With --device-timing events, kernspan and the program's profiler can run together.",
         when);
}

static void choose_source(const char *cupti_problem)
{
    ENTER_CUPTI;
    if (options.timing == TIMING_EVENTS && driver_can_time_with_events()) {
        use_source(TIMING_BY_EVENTS);
    } else if (options.timing == TIMING_EVENTS) {
        fall_back_without_cupti("the driver lacks a function that events need");
    } else if (program_has_cupti) {
        note_handover("before its first CUDA call");
    } else if (cupti_problem) {
        fall_back_without_cupti(cupti_problem);
    } else {
        CUptiResult result = start_cupti();
        char reason[160];
        snprintf(reason, sizeof reason, "CUPTI refused with %s",
                 result == CUPTI_SUCCESS ? "" : cupti_error(result));
        if (result != CUPTI_SUCCESS)
            fall_back_without_cupti(reason);
        else if (options.timing != TIMING_NONE)
            use_source(TIMING_BY_CUPTI);
    }
    if (LOAD(timing_state) == TIMING_UNDECIDED)
        use_source(TIMING_OFF);
}

bool timing_claim_start(void)
{
    return !EXCHANGE(started, true);
}

void timing_start(const TimingClient *callbacks)
{
    client = callbacks;
    const char *problem = "no CUDA driver is loaded";
    if (driver_find()) {
        driver_define_version();
        problem = options.timing == TIMING_EVENTS || LOAD(program_has_cupti) ? NULL : cupti_open();
    }
    choose_source(problem);
    STORE(may_call_driver, true);
}

void timing_after_early_failure(int result)
{
    /* Only these failures mean that CUDA will never start. After any other, it may still start later. */
    const char *reason = result == cudaErrorNoDevice      ? "CUDA finds no device"
                         : result == cudaErrorStubLibrary ? "the CUDA driver that was loaded is only a stub"
                         : !driver_find()                 ? "no CUDA driver is loaded"
                         : result == cudaErrorInsufficientDriver ? "the CUDA driver is older than the runtime"
                                                                 : NULL;
    if (!reason || !timing_claim_start())
        return;
    STORE(timing_state, TIMING_OFF);
    if (options.timing != TIMING_NONE)
        note("Device times are missing, because %s. The program's calls are still recorded.", reason);
}

void timing_trace_unified_memory(void)
{
    PRESERVE_THREAD_STATE;
    if (LOAD(timing_state) == TIMING_BY_CUPTI)
        unified_memory_start();
}

/* This takes no lock, because CUPTI may report its failure from inside any call, including one that holds our
 * lock. */
void timing_cupti_failed(const char *reason)
{
    if (!EXCHANGE(subscribed, false))
        return;
    PRESERVE_THREAD_STATE;
    STORE(timing_state, TIMING_OFF);
    SET_BITS(file_header->flags, KSPAN_FILE_CUPTI_FAILED);
    note("CUPTI failed after %llu ms and detached itself (%.200s). Its last records are lost. "
         "From then on the trace lacks device times, and " CUPTI_ONLY_CALLS ".",
         elapsed_ms(), reason);
}

void timing_follow_window(bool open)
{
    ENTER_CUPTI;
    if (open != window_open)
        activity_set_paused(!open);
    window_open = open;
}

/* Handles a failure that CUPTI did not announce. The recorder must unsubscribe, or the program could not
 * subscribe later. */
static void give_up_cupti(const char *reason)
{
    if (!LOAD(subscribed))
        return;
    timing_cupti_failed(reason);
    client->unsubscribe(false);
}

/* CUPTI withholds a buffer while any of its work is unfinished, so the trace of a hang would not show how far
 * the device came. A forced flush does show that, but the unfinished work never gets its times. So it is used
 * only after the device has finished nothing for a long time. */
static bool has_hung(void)
{
    static uint64_t written, since_ns;
    if (written != output_count() || !activity_holds_buffers()) {
        written = output_count();
        since_ns = 0;
        return false;
    }
    since_ns = since_ns ? since_ns : now_ns();
    if (now_ns() - since_ns < options.hang_after_ns)
        return false;
    since_ns = 0;
    return true;
}

static void drain(bool last)
{
    TimingState state = LOAD(timing_state);
    if (!last && !LOAD(timing_cuda_is_ready))
        return;
    if (state == TIMING_BY_EVENTS && !releases)
        events_drain(last);
    else if (state == TIMING_BY_CUPTI && !activity_flush(last || has_hung()) && !last)
        give_up_cupti("it rejected a flush");
}

static void define_devices(void)
{
    if (LOAD(may_call_driver))
        driver_define_devices();
}

void timing_drain(void)
{
    if (LOAD(timing_cuda_is_ready))
        define_devices();
    ENTER_CUPTI;
    drain(false);
}

bool timing_is_drained(bool force)
{
    ENTER_CUPTI;
    drain(false);
    TimingState state = LOAD(timing_state);
    if (state != TIMING_BY_CUPTI)
        return state != TIMING_BY_EVENTS || events_are_drained();
    /* Launches after the window go into the same buffer as its last records, and can keep that buffer
     * unfinished until it is full. A forced flush ends that wait. */
    if (force && !activity_is_drained() && LOAD(activity_first_unwanted))
        activity_flush(true);
    return activity_is_drained();
}

void timing_finish(void)
{
    define_devices();
    STORE(may_call_driver, false);
    ENTER_CUPTI;
    drain(true);
    if (LOAD(timing_state) == TIMING_BY_CUPTI && LOAD(activity_expected) && !output_count())
        note("CUPTI reported no device work, although the program launched some. CUPTI may be older than the "
             "GPU. Set KERNSPAN_CUPTI to a newer one, or use --device-timing events.");
    if (LOAD(started))
        STORE(timing_state, TIMING_OFF);
}

bool timing_may_call_driver(void)
{
    return LOAD(may_call_driver);
}

void timing_context_created(void)
{
    client->context_created();
}

void timing_context_ends(CUcontext context, int device)
{
    if (LOAD(timing_state) != TIMING_BY_EVENTS)
        return;
    device = context || device >= 0 ? device : driver_current_device();
    LOCKED(&lock);
    events_forget(context, device);
}

void timing_release_begins(void)
{
    LOCKED(&lock);
    releases++;
}

void timing_release_ended(int device)
{
    PRESERVE_THREAD_STATE;
    if (LOAD(timing_state) == TIMING_BY_EVENTS && !driver_primary_context_is_active(device))
        timing_context_ends(NULL, device);
    LOCKED(&lock);
    releases--;
}

/* Gets all our buffers back from CUPTI. This must happen before the program's buffer callbacks replace
 * ours. */
static void recall_buffers(void)
{
    activity_mark();
    activity_flush(false);
    for (uint64_t deadline_ns = now_ns() + HANDOVER_TIMEOUT_NS;
         !activity_is_drained() && now_ns() < deadline_ns;) {
        futex_wait(&(uint32_t){0}, 0, MILLISECOND_NS);
        activity_flush(false);
    }
    activity_stop();
}

void timing_hand_over(void)
{
    if (in_cupti)
        return;
    PRESERVE_THREAD_STATE;
    ENTER_CUPTI;
    STORE(program_has_cupti, true);
    if (!LOAD(subscribed))
        return;
    if (LOAD(timing_state) == TIMING_BY_CUPTI)
        recall_buffers();
    /* Our use of CUPTI has locked in its clock. Only finalizing lets the program choose its own. */
    unsubscribe(true);
    STORE(timing_state, TIMING_OFF);
    char when[64];
    snprintf(when, sizeof when, "after %llu ms", elapsed_ms());
    note_handover(when);
}

/* If the parent had started CUDA, the child cannot use it, and a CUPTI flush in the child would hang. */
void timing_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    output_after_fork();
    subscribed = may_call_driver = false;
    if (started)
        timing_state = TIMING_OFF;
}
