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

/* The handler runs before all those that CUDA has registered so far. */
static void finish_at_exit(void)
{
    atexit(finish_by_helper);
}

static void start(void)
{
    static const TimingClient client = {callbacks_subscribe, callbacks_unsubscribe, finish_at_exit};
    if (!timing_claim_start())
        return;
    UNNOTICED;
    calls_start();
    timing_start(&client);
    finish_at_exit();
    helper_wake();
}

/* CUDA calls this as it starts, in the library that CUDA_INJECTION64_PATH names. */
EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    start();
    return 1;
}

void injection_after_early_call(int result)
{
    UNNOTICED;
    if (result == cudaSuccess && driver_find())
        start();
    else
        timing_after_early_failure(result);
}

void injection_context_ends(CUcontext context, int device)
{
    TimingState state = LOAD(timing_state);
    if (state != TIMING_BY_CUPTI && state != TIMING_BY_EVENTS)
        return;
    UNNOTICED;
    helper_request(HELPER_FLUSH);
    timing_context_ends(context, device);
}
