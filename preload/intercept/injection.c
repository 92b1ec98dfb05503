#include "intercept/injection.h"

#include "device/timing.h"
#include "intercept/callbacks.h"
#include "intercept/calls.h"
#include "process/helper.h"

#include <stdlib.h>

static void finish_by_helper(void)
{
    if (timing_may_call_driver())
        helper_request(HELPER_FINISH);
}

/* Exit handlers run in reverse order, so this one runs before all those that CUDA has registered so far. */
static void finish_at_exit(void)
{
    atexit(finish_by_helper);
}

static void start(void)
{
    static const TimingClient client = {callbacks_subscribe, callbacks_unsubscribe, finish_at_exit};
    if (!timing_claim_start())
        return;
    PRESERVE_THREAD_STATE;
    calls_start();
    timing_start(&client);
    finish_at_exit();
}

/* When CUDA starts, it calls this function in the library that CUDA_INJECTION64_PATH names. */
EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    start();
    return 1;
}

void injection_after_early_call(int result, bool wrapped)
{
    PRESERVE_THREAD_STATE;
    if (wrapped && LOAD(timing_state) == TIMING_UNDECIDED) {
        if (result == cudaSuccess && driver_find())
            start();
        else
            timing_after_early_failure(result);
    }
    TimingState state = LOAD(timing_state);
    if (state == TIMING_OFF || (state != TIMING_UNDECIDED && result == cudaSuccess)) {
        STORE(timing_cuda_is_ready, true);
        helper_wake();
    }
}

static void save_finished_work(void)
{
    TimingState state = LOAD(timing_state);
    if (state == TIMING_BY_CUPTI || state == TIMING_BY_EVENTS)
        helper_request(HELPER_FLUSH);
}

void injection_context_ends(CUcontext context, int device)
{
    callbacks_context_ends();
    PRESERVE_THREAD_STATE;
    save_finished_work();
    timing_context_ends(context, device);
}

void injection_context_may_end(void)
{
    PRESERVE_THREAD_STATE;
    save_finished_work();
    timing_release_begins();
}
