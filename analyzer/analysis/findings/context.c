#include "analysis/findings/context.h"

#include "analysis/rank_analysis.h"
#include "model/serving_steps.h"

#include <stdlib.h>

enum {
    LEAST_MINOR_SAVING_DIVISOR = 100,
    MANY_IN_A_STEP = 10,
    MANY_IN_A_RUN = 20,
    SCATTERED_DIVISOR = 3, /* host code is scattered if no place has a third of it */
    ORDINARY_CODE_NS = 500000,
    ORDINARY_DIVISOR = 4,
    GENERATE_CODE_NS = 1000000
};

FindingContext *finding_context_new(RankAnalysis *analysis, Window window)
{
    const Graph *graph = rank_graph(analysis);
    if (window_length(&window) <= 0) {
        window_free(&window);
        return NULL;
    }
    FindingContext *context = memory_new(1, sizeof *context);
    *context =
        (FindingContext){.model = graph->model, .graph = graph, .analysis = analysis, .window = window};
    context->costs = costs_of(graph, &context->window);
    return context;
}

void finding_context_free(FindingContext *context)
{
    if (!context)
        return;
    costs_free(&context->costs);
    window_free(&context->window);
    free(context);
}

FindingFacts finding_model_facts(const Model *model)
{
    FindingFacts facts = {.saving_ns = UNKNOWN,
                          .device_saving_ns = UNKNOWN,
                          .idle_ns = UNKNOWN,
                          .blamed_ns = UNKNOWN,
                          .language = model_language(model),
                          .engine = model_engine(model)};
    for (int i = 0; i < MOST_FINDING_NUMBERS; i++)
        facts.numbers[i] = UNKNOWN;
    return facts;
}

FindingFacts finding_common_facts(const FindingContext *context)
{
    FindingFacts facts = finding_model_facts(context->model);
    facts.steps = context->window.analyzed_steps;
    facts.window_ns = window_length(&context->window);
    facts.idle_ns = context->graph->timed_count > 0 ? context->costs.idle_ns : UNKNOWN;
    return facts;
}

bool saving_is_significant(const FindingContext *context, int64_t saving_ns)
{
    int divisor = context->takes_minor_savings ? LEAST_MINOR_SAVING_DIVISOR : LEAST_SAVING_DIVISOR;
    return saving_ns > 0 && saving_ns >= window_length(&context->window) / divisor;
}

bool count_is_high(const FindingContext *context, int64_t count)
{
    int64_t steps = context->window.analyzed_steps;
    return count >= (steps ? MANY_IN_A_STEP * steps : MANY_IN_A_RUN);
}

bool cost_recurs(const FindingContext *context, const Cost *cost)
{
    return cost->steps * 2 >= context->window.analyzed_steps;
}

int64_t host_saving_ns(const FindingContext *context, int64_t host_ns)
{
    return value_min(host_ns, context->costs.idle_ns);
}

int64_t work_saving_ns(const FindingContext *context, const Cost *cost)
{
    return value_min(value_add(cost->host_ns, cost->path_ns),
                     value_add(context->costs.idle_ns, cost->total_ns));
}

int64_t culprit_work_ns(const FindingContext *context, Culprit culprit)
{
    if (culprit == CULPRIT_LAUNCHES)
        return launch_overhead(context).is_a_loop ? context->costs.tiny_loop.device_ns : 0;
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        if (work_culprits[kind] == culprit)
            return context->costs.work[kind].total_ns;
    return 0;
}

Hotspot cost_hotspot(const FindingContext *context, const Cost *cost)
{
    const PlaceTimes *places = &cost->places;
    return (Hotspot){.name = model_name_or_null(context->model, places->top_name),
                     .source = model_name_or_null(context->model, places->top_source),
                     .inner = model_name_or_null(context->model, places->top_after),
                     .time_ns = places->top_ns,
                     .total_ns = places->total_ns};
}

Hotspot line_hotspot(const FindingContext *context, SlowLine line)
{
    const Model *model = context->model;
    if (line.source == NO_NAME && line.call == NO_NAME)
        return (Hotspot){0};
    return (Hotspot){model_name_or_null(model, line.call),
                     model_name_or_null(model, line.source),
                     line.time_ns,
                     line.total_ns,
                     model_name_or_null(model, line.function),
                     model_name_or_null(model, line.inner)};
}

SlowLine slowest_line_at(const FindingContext *context, const RangeSet *times)
{
    const StackTimeline *timeline = rank_stack_timeline(context->analysis);
    if (!timeline)
        return (SlowLine){0};
    LineProfile profile = {.model = context->model};
    line_profile_add_times(&profile, timeline, context->costs.team, times, 1);
    SlowLine line = line_profile_slowest(&profile);
    line_profile_free(&profile);
    return line.total_ns > range_set_length(times) / 2 ? line : (SlowLine){0};
}

static RangeSet operator_time(const FindingContext *context)
{
    RangeSet time = {0};
    ARRAY_FOR_EACH (event, &context->model->trace->host)
        if ((event->type == EVENT_OPERATOR || event->type == EVENT_BACKWARD) &&
            context->graph->teams[event->thread] == context->costs.team)
            range_set_add(&time, event->start_ns, event->end_ns);
    range_set_keep(&time, &context->window.time);
    return time;
}

SlowLine focused_line_at(const FindingContext *context, const RangeSet *times)
{
    const StackTimeline *timeline = rank_stack_timeline(context->analysis);
    RangeSet with_operators = operator_time(context);
    range_set_include(&with_operators, times);
    LineProfile part = {.model = context->model}, whole = part;
    line_profile_add_times(&part, timeline, context->costs.team, times, 1);
    line_profile_add_times(&whole, timeline, context->costs.team, &with_operators, 1);
    line_profile_focus(&part, &whole);
    SlowLine line = line_profile_slowest_function(&part);
    line_profile_free(&part);
    line_profile_free(&whole);
    array_free(&with_operators);
    return line;
}

Hotspot tiny_loop_hotspot(const FindingContext *context)
{
    const TinyLoop *loop = &context->costs.tiny_loop;
    UserLine line = model_line_at(context->model, loop->call_site);
    return line_hotspot(context, (SlowLine){.source = line.source,
                                            .function = line.function,
                                            .call = line.call == NO_NAME ? loop->name : line.call,
                                            .inner = line.call == NO_NAME ? NO_NAME : loop->name,
                                            .time_ns = loop->time_ns,
                                            .total_ns = loop->time_ns});
}

bool stall_test(const FindingContext *context, StallKind kind, FindingFacts *facts)
{
    facts->numbers[0] = range_set_length(&context->costs.stalls.of[kind]);
    facts->saving_ns = host_saving_ns(context, facts->numbers[0]);
    return context->costs.stalls.is_reported[kind];
}

int64_t stalled_ns_of(const FindingFacts *facts)
{
    return facts->numbers[0];
}

/* Python needs some time in each step just to call the model and the optimizer, and that time has few lines.
 * generate() needs more, to prepare the model's inputs and to process its logits. */
static bool is_ordinary_python(const FindingContext *context, int64_t launching_ns)
{
    int64_t code_ns = context->costs.host_code.host_ns, steps = context->window.analyzed_steps;
    if (steps == 0 || !saving_is_significant(context, code_ns))
        return false;
    if (model_engine(context->model) == ENGINE_GENERATE)
        return code_ns / steps < GENERATE_CODE_NS && code_ns < launching_ns;
    return code_ns / steps < ORDINARY_CODE_NS && code_ns < launching_ns / ORDINARY_DIVISOR &&
           model_language(context->model) == LANGUAGE_PYTORCH;
}

LaunchOverhead launch_overhead(const FindingContext *context)
{
    const Costs *costs = &context->costs;
    bool bursts_launch_kernels = costs->kernel_launches_in_bursts * 2 > costs->bursts.count;
    LaunchOverhead overhead = {.includes_bursts = bursts_launch_kernels,
                               .kernels = costs->kernels - costs->graph_kernels,
                               .host_ns = (bursts_launch_kernels ? costs->bursts.host_ns : 0) +
                                          costs->queue_gaps_ns};
    overhead.is_high = count_is_high(context, overhead.kernels) &&
                       saving_is_significant(context, host_saving_ns(context, overhead.host_ns));
    overhead.includes_host_code =
        overhead.is_high && (costs->host_code.places.top_ns < costs->host_code.host_ns / SCATTERED_DIVISOR ||
                             is_ordinary_python(context, overhead.host_ns));
    overhead.host_ns += overhead.includes_host_code ? costs->host_code.host_ns : 0;
    overhead.is_a_loop = costs->tiny_loop.device_ns > 0 && costs->tiny_loop.time_ns > overhead.host_ns / 2;
    return overhead;
}
