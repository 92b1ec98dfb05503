#include "analysis/findings/launch_parts.h"

#include "base/text.h"
#include "table/samples.h"

#include <stdlib.h>

/* docs/findings.md says how these were measured. */
enum {
    TORCH_PROFILER_OPERATOR_NS = 300,
    TORCH_PROFILER_SHAPES_NS = 300,
    TORCH_PROFILER_PYTHON_CALL_NS = 250,
    MOST_NO_WORK_NS = 1000,
    LEAST_NO_WORK_CALLS = 10
};

/* Measures how much of a set some events cover. The events come in the order of their starts. */
typedef struct {
    const RangeSet *time;
    size_t next;
    int64_t reach_ns, covered_ns;
} Coverage;

static void cover(Coverage *coverage, const HostEvent *event)
{
    int64_t from_ns = value_max(event->start_ns, coverage->reach_ns);
    if (event->end_ns <= from_ns)
        return;
    coverage->reach_ns = event->end_ns;
    const Range *ranges = coverage->time->items;
    while (coverage->next < coverage->time->count && ranges[coverage->next].end_ns <= from_ns)
        coverage->next++;
    for (size_t i = coverage->next; i < coverage->time->count && ranges[i].start_ns < event->end_ns; i++)
        coverage->covered_ns +=
            value_min(ranges[i].end_ns, event->end_ns) - value_max(ranges[i].start_ns, from_ns);
}

/* If an operator that does no work takes long, then every operator has at least that much added. */
static void estimate_profiler(LaunchParts *parts, const Model *model, int64_t operators, int64_t with_shapes,
                              const Samples *no_work, int64_t no_work_calls)
{
    int64_t median_ns = no_work_calls >= LEAST_NO_WORK_CALLS ? samples_median(no_work) : 0;
    if (text_equal(model_name(model, model->trace->run.format), "pytorch"))
        parts->profiler_ns = operators * TORCH_PROFILER_OPERATOR_NS + with_shapes * TORCH_PROFILER_SHAPES_NS +
                             parts->python_calls * TORCH_PROFILER_PYTHON_CALL_NS;
    double measured_ns = (double)operators * (double)(median_ns - MOST_NO_WORK_NS);
    if (measured_ns > (double)parts->profiler_ns && measured_ns < (double)TIME_LIMIT_NS) {
        parts->profiler_ns = (int64_t)measured_ns;
        parts->no_work_ns = median_ns;
    }
}

LaunchParts launch_parts_of(const FindingContext *context, const RangeSet *time)
{
    const Model *model = context->model;
    LaunchParts parts = {.no_work_ns = UNKNOWN};
    Coverage calls = {time, .reach_ns = UNKNOWN}, framework = calls;
    int64_t operators = 0, with_shapes = 0, no_work_calls = 0, until_ns = UNKNOWN;
    Samples *no_work = NULL;
    bool starts_within = false;
    ARRAY_FOR_EACH (event, &model->trace->host) {
        if (context->graph->teams[event->thread] != context->costs.team)
            continue;
        bool launches = call_kind_launches(model_call_kind(model, event));
        if (launches)
            cover(&calls, event);
        if (launches || event->type == EVENT_OPERATOR || event->type == EVENT_BACKWARD)
            cover(&framework, event);
        if (event->start_ns >= until_ns) {
            until_ns = INT64_MAX;
            starts_within = range_set_holds(time, event->start_ns, &until_ns);
        }
        parts.python_calls += starts_within && event->type == EVENT_PYTHON;
        if (!starts_within || event->type != EVENT_OPERATOR)
            continue;
        operators++;
        with_shapes += event->detail != NONE && model->trace->details.items[event->detail].shape != NO_NAME;
        if (model_name_kind(model, event->name).mark == MARK_NO_WORK) {
            samples_add_one(&no_work, event->end_ns - event->start_ns);
            no_work_calls++;
        }
    }
    parts.calls_ns = calls.covered_ns;
    parts.operators_ns = operators > 0 ? framework.covered_ns - calls.covered_ns : UNKNOWN;
    estimate_profiler(&parts, model, operators, with_shapes, no_work, no_work_calls);
    free(no_work);
    return parts;
}
