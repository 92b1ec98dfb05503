/* A snapshot marks neither phases nor steps, so both are inferred from the stacks of its allocations. A step
 * begins with the first forward pass after the optimizer. If the optimizer allocates nothing, as a fused one
 * does after its first step, a step begins after each backward pass. */
#include "import/pickle/snapshot.h"

#include <inttypes.h>
#include <stdio.h>

void purpose_runs_add(PurposeRuns *runs, int64_t time_ns, StackPurpose purpose, bool allocates)
{
    PurposeRun *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (last && last->purpose == purpose)
        last->end_ns = time_ns + 1;
    else if (allocates && purpose != PURPOSE_WORKSPACE)
        *array_push(runs) = (PurposeRun){time_ns - 1, time_ns + 1, purpose};
}

static void add_range(Trace *trace, uint32_t thread, EventType type, const char *name, int64_t start_ns,
                      int64_t end_ns)
{
    *array_push(&trace->host) = (HostEvent){start_ns,       end_ns,           names_add(&trace->names, name),
                                            .detail = NONE, .thread = thread, .type = type};
}

static void add_step(Trace *trace, uint32_t thread, int64_t number, int64_t start_ns, int64_t end_ns)
{
    char name[sizeof "step -9223372036854775808"];
    snprintf(name, sizeof name, "step %" PRId64, number);
    add_range(trace, thread, EVENT_STEP, name, start_ns, end_ns);
}

static void add_steps(const PurposeRuns *runs, int64_t end_ns, Trace *trace, uint32_t thread)
{
    int64_t counts[PURPOSE_WORKSPACE] = {0}, start_ns = UNKNOWN, number = 0;
    ARRAY_FOR_EACH (run, runs)
        counts[run->purpose]++;
    StackPurpose closing = counts[PURPOSE_OPTIMIZER] > 1 ? PURPOSE_OPTIMIZER : PURPOSE_BACKWARD;
    bool is_closed = false;
    ARRAY_FOR_EACH (run, runs) {
        if (run->purpose == PURPOSE_FORWARD && is_closed && start_ns != UNKNOWN)
            add_step(trace, thread, number++, start_ns, run->start_ns);
        if (run->purpose == PURPOSE_FORWARD && (is_closed || start_ns == UNKNOWN))
            start_ns = run->start_ns;
        is_closed = run->purpose == closing || (is_closed && run->purpose != PURPOSE_FORWARD);
    }
    if (start_ns != UNKNOWN && counts[closing] > 0)
        add_step(trace, thread, number, start_ns, end_ns);
}

void purpose_runs_write(const PurposeRuns *runs, int64_t end_ns, bool with_steps, Trace *trace,
                        uint32_t thread)
{
    static const EventType PHASES[PURPOSE_WORKSPACE] = {[PURPOSE_FORWARD] = EVENT_FORWARD,
                                                        [PURPOSE_BACKWARD] = EVENT_BACKWARD,
                                                        [PURPOSE_OPTIMIZER] = EVENT_OPTIMIZATION};
    ARRAY_FOR_EACH (run, runs)
        if (event_type_is_phase(PHASES[run->purpose]))
            add_range(trace, thread, PHASES[run->purpose], event_type_name(PHASES[run->purpose]),
                      run->start_ns, run->end_ns);
    if (with_steps)
        add_steps(runs, end_ns, trace, thread);
}
