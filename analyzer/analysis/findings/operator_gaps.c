#include "analysis/findings/operator_gaps.h"

#include "analysis/graph/idle_causes.h"
#include "analysis/rank_analysis.h"

enum {
    LEAST_GAP_WITH_STACKS_NS = 250000,
    LEAST_GAP_NS = 1000000,
    LEAST_RECURRING_STEPS = 3
};

/* An operator that is not PyTorch's own, or the backward pass, may call a hook or a custom function of the
 * user's. The time at such another line is not the operator's. */
static void add_without_callbacks(RangeSet *busy, const FindingContext *context, const HostEvent *event,
                                  NameId source)
{
    const StackTimeline *timeline = rank_stack_timeline(context->analysis);
    for (int64_t from_ns = event->start_ns, until_ns; from_ns < event->end_ns; from_ns = until_ns) {
        until_ns = event->end_ns;
        const StackSpan *span = stack_timeline_at(timeline, context->costs.team, from_ns, &until_ns);
        if (!span || context->model->lines[span->call_site].source == source)
            range_set_add(busy, from_ns, until_ns);
    }
}

/* The operators of other threads count too, since the team may be waiting for them. */
static RangeSet find_busy_time(const FindingContext *context)
{
    const unsigned types =
        1U << EVENT_BACKWARD | 1U << EVENT_COMMUNICATION | 1U << EVENT_OPERATOR | 1U << EVENT_RUNTIME;
    const Model *model = context->model;
    RangeSet busy = {0}, around_callbacks = {0};
    int64_t reach_ns = UNKNOWN;
    MODEL_FOR_EACH (i, event, node, model, host) {
        bool is_own = context->graph->teams[event->thread] == context->costs.team;
        if (!((types >> event->type) & 1 || (is_own && event->type == EVENT_DATALOADER)) ||
            !trace_share_process(model->trace, event->thread, context->costs.team))
            continue;
        NameId source = model_line_at(model, model_call_site_of(model, i)).source;
        bool may_call_back =
            event->type == EVENT_BACKWARD ||
            (event->type == EVENT_OPERATOR && !model_is_aten(model, i) && !model_communicates(model, event));
        if (!may_call_back || !is_own || source == NO_NAME)
            range_set_add(&busy, event->start_ns, event->end_ns);
        else if (event->start_ns >= reach_ns) {
            add_without_callbacks(&around_callbacks, context, event, source);
            reach_ns = event->end_ns;
        }
    }
    range_set_include(&busy, &around_callbacks);
    array_free(&around_callbacks);
    return busy;
}

/* Outlier steps have a finding of their own. */
static RangeSet find_gaps(const FindingContext *context, int64_t least_ns)
{
    RangeSet busy = find_busy_time(context), all = window_ordinary_time(&context->window, context->model),
             gaps = {0};
    range_set_remove(&all, &busy);
    ARRAY_FOR_EACH (gap, &all)
        if (gap->end_ns - gap->start_ns >= least_ns)
            range_set_add(&gaps, gap->start_ns, gap->end_ns);
    range_set_remove(&gaps, &context->costs.stalls.all);
    array_free(&busy);
    array_free(&all);
    return gaps;
}

static bool recurs(const FindingContext *context, const RangeSet *times)
{
    int64_t steps = 0;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        const StepPace *pace = &context->window.steps[i].pace;
        steps += range_set_within(times, pace->from_ns, pace->done_ns) > 0;
    }
    return steps >= value_min(LEAST_RECURRING_STEPS, context->window.analyzed_steps);
}

/* The parts of the gaps in which the team is at one line. Code that torch.compile has generated is never
 * among them: it does the work of operators. With NONE for `source`, any other line will do. */
static RangeSet times_at(const FindingContext *context, const StackTimeline *timeline, const RangeSet *gaps,
                         NameId source)
{
    RangeSet times = {0};
    ARRAY_FOR_EACH (gap, gaps) {
        for (int64_t from_ns = gap->start_ns, until_ns; from_ns < gap->end_ns; from_ns = until_ns) {
            until_ns = gap->end_ns;
            const StackSpan *span = stack_timeline_at(timeline, context->costs.team, from_ns, &until_ns);
            UserLine line = model_line_at(context->model, span ? span->call_site : NONE);
            if (span && !line.is_compiled && (source == NONE || line.source == source))
                range_set_add(&times, from_ns, until_ns);
        }
    }
    return times;
}

static OperatorGaps blame_lines(const FindingContext *context, const StackTimeline *timeline,
                                const RangeSet *gaps)
{
    RangeSet code = times_at(context, timeline, gaps, NONE);
    SlowLine line = focused_line_at(context, &code);
    RangeSet at_line = times_at(context, timeline, &code, line.source);
    bool counts = saving_is_significant(context, line.time_ns) && recurs(context, &at_line);
    line.total_ns = line.major_ns;
    array_free(&code);
    array_free(&at_line);
    return (OperatorGaps){counts ? line.major_ns : 0, line_hotspot(context, line), line.is_whole_function};
}

static OperatorGaps blame_ranges(const FindingContext *context, const RangeSet *gaps)
{
    Cost cost = {0};
    HostCursors cursors = host_cursors_new(context->graph);
    ARRAY_FOR_EACH (gap, gaps) {
        for (int64_t from_ns = gap->start_ns, until_ns; from_ns < gap->end_ns; from_ns = until_ns) {
            until_ns = gap->end_ns;
            uint32_t event = host_cursors_read(&cursors, 0, context->costs.team, from_ns, &until_ns);
            place_times_add(&cost.places, blamed_name(context->model, event), NO_NAME, until_ns - from_ns);
        }
    }
    OperatorGaps found = {recurs(context, gaps) ? cost.places.total_ns : 0, cost_hotspot(context, &cost),
                          false};
    host_cursors_free(&cursors);
    place_times_free(&cost.places);
    return found;
}

OperatorGaps operator_gaps_find(const FindingContext *context)
{
    if (context->costs.team == NONE || !window_shows_host(&context->window, context->graph) ||
        !model_has(context->model, EVENT_OPERATOR) || context->model->trace->device.count > 0)
        return (OperatorGaps){0};
    const StackTimeline *timeline = rank_stack_timeline(context->analysis);
    RangeSet gaps = find_gaps(context, timeline ? LEAST_GAP_WITH_STACKS_NS : LEAST_GAP_NS);
    OperatorGaps found = {0};
    if (saving_is_significant(context, window_scale_ordinary(&context->window, range_set_length(&gaps))))
        found = timeline ? blame_lines(context, timeline, &gaps) : blame_ranges(context, &gaps);
    array_free(&gaps);
    found.time_ns = window_scale_ordinary(&context->window, found.time_ns);
    return found;
}
