/* Implements kernspan_api, the table of functions that kernspan.h looks up when the recorder is loaded. */
#include "intercept/ranges.h"
#include "process/process.h"
#include "process/window.h"

#include <inttypes.h>
#include <stdio.h>

EXPORT extern const KernspanApi kernspan_api;

static void step_begin(int64_t number)
{
    char name[32];
    snprintf(name, sizeof name, "step %" PRId64, number < 0 ? window_next_step() : number);
    range_push(&kernspan_api, KERNSPAN_STEP, name);
}

static void begin(KernspanKind kind, const char *name)
{
    static const char *const kind_names[] = {
        "range",          "step",   "dataloader", "forward",       "backward", "optimization", "operator",
        "operator_inner", "module", "internal",   "communication", "python",   "evaluation"};
    if ((unsigned)kind >= COUNT_OF(kind_names))
        kind = KERNSPAN_RANGE;
    range_push(&kernspan_api, kind, name ? name : kind_names[kind]);
}

static void end(void)
{
    range_pop(&kernspan_api);
}

static void set_recording(int on)
{
    process_start();
    window_set_by_program(on);
}

const KernspanApi kernspan_api = {sizeof kernspan_api, begin, step_begin, end, set_recording};
