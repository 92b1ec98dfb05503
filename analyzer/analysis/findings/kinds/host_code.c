/* The GPU waits while the host runs code that launches nothing. In a run with no GPU work, the host spends
 * time between its operators, or in a loop of tiny ones. */
#include "analysis/findings/operator_gaps.h"
#include "analysis/findings/wording.h"
#include "analysis/stacks/selected_time.h"
#include "analysis/stacks/state_times.h"
#include "base/text.h"

enum {
    HOST_NS,
    LOOP_OPERATORS, /* UNKNOWN unless the hotspot is a loop of tiny operators */
    WHOLE_FUNCTION, /* 1 if the hotspot's time is that of its function, of which it is the slowest line */
    BLOCKED,        /* 1 if the thread mostly sleeps at the hotspot */
    WHILE_IDLE      /* 1 if HOST_NS has only the time in which the GPU is idle */
};

static const double MOSTLY = 0.8;

static bool sleeps_at(const FindingContext *context, const char *source)
{
    const Model *model = context->model;
    StateTimes states = {0};
    ARRAY_FOR_EACH (sample, &model->trace->stacks.samples)
        if (context->graph->teams[sample->thread] == context->costs.team &&
            text_equal(model_name(model, model->lines[sample->call_site].source), source))
            state_times_add(&states, sample,
                            range_set_within(&context->costs.host_path, sample->start_ns, sample->end_ns));
    return state_times_share(&states, THREAD_SLEEPS) > MOSTLY;
}

static void blame_without_device(const FindingContext *context, FindingFacts *facts)
{
    OperatorGaps gaps = operator_gaps_find(context);
    facts->numbers[HOST_NS] = gaps.time_ns;
    facts->numbers[WHOLE_FUNCTION] = gaps.is_whole_function;
    facts->hotspot = gaps.hotspot;
    const TinyLoop *loop = &context->costs.tiny_loop;
    if (loop->time_ns > gaps.time_ns) {
        facts->numbers[HOST_NS] = loop->time_ns;
        facts->numbers[LOOP_OPERATORS] = loop->operators;
        facts->hotspot = tiny_loop_hotspot(context);
    }
}

static bool has_one_device(const Graph *graph)
{
    const Trace *trace = graph->model->trace;
    ARRAY_FOR_EACH (stream, &trace->streams)
        if (stream->device != trace->streams.items[0].device)
            return false;
    return true;
}

/* Code that runs while the GPU is busy does not keep it waiting. */
static RangeSet time_to_blame(const FindingContext *context)
{
    RangeSet code = window_ordinary_time(&context->window, context->model);
    range_set_keep(&code, &context->costs.code_time);
    range_set_remove(&code, &context->costs.stalls.all);
    if (has_one_device(context->graph)) {
        RangeSet busy = busy_time_of(context->graph);
        range_set_remove(&code, &busy);
        array_free(&busy);
    }
    return code;
}

/* Every step has a little host code at many lines. That is not part of the problem if one line has most
 * of the time. */
static void blame_with_device(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.host_code;
    facts->numbers[HOST_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    if (!context->model->call_sites)
        return;
    RangeSet code = time_to_blame(context);
    SlowLine line = focused_line_at(context, &code);
    int64_t code_ns = range_set_length(&code);
    array_free(&code);
    /* Short waits for a core look like scattered host code, and a sample does not say just when they were. */
    const Stalls *stalls = &context->costs.stalls;
    int64_t doubt_ns = stalls->is_reported[STALL_CORE] ? 0 : range_set_length(&stalls->of[STALL_CORE]);
    int64_t host_ns =
        line.time_ns > code_ns / 2 ? line.major_ns : value_max(code_ns - doubt_ns, line.time_ns);
    facts->numbers[HOST_NS] = window_scale_ordinary(&context->window, host_ns);
    facts->numbers[WHILE_IDLE] = 1;
    if ((line.source == NO_NAME && line.call == NO_NAME) || line.time_ns < code_ns / LEAST_HOTSPOT_DIVISOR)
        return;
    line.time_ns = window_scale_ordinary(&context->window, line.time_ns);
    line.total_ns = facts->numbers[HOST_NS];
    facts->hotspot = line_hotspot(context, line);
    facts->numbers[WHOLE_FUNCTION] = line.is_whole_function;
    const TinyLoop *loop = &context->costs.tiny_loop;
    if (loop->time_ns > line.time_ns / 2 &&
        model_line_at(context->model, loop->call_site).source == line.source)
        facts->numbers[LOOP_OPERATORS] = loop->operators;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.host_code;
    if (context->graph->timed_count == 0)
        blame_without_device(context, facts);
    else if (!launch_overhead(context).includes_host_code && cost_recurs(context, cost) &&
             saving_is_significant(context, cost->host_ns))
        blame_with_device(context, facts);
    else
        return false;
    facts->saving_ns = host_saving_ns(context, facts->numbers[HOST_NS]);
    facts->numbers[BLOCKED] = facts->hotspot.function && sleeps_at(context, facts->hotspot.source);
    return saving_is_significant(context, facts->saving_ns);
}

static Phrase sentence_function(const FindingFacts *facts)
{
    Hotspot line = facts->hotspot;
    const char *name = *line.function == '<' ? "several lines" : line.function;
    const FindingFacts whole = {.hotspot = {name, .time_ns = line.time_ns, .total_ns = line.total_ns}};
    Phrase slowest = phrase_line(line.name, line.source);
    return phrase("%s The slowest line is %s.", sentence_hotspot(&whole, "that time").text, slowest.text);
}

static Phrase sentence_where(const FindingFacts *facts)
{
    if (facts->numbers[WHOLE_FUNCTION] == 1 && facts->hotspot.function && facts->hotspot.source)
        return sentence_function(facts);
    Phrase hotspot = sentence_hotspot(facts, "that time");
    if (!*hotspot.text || facts->numbers[BLOCKED] != 1)
        return hotspot;
    return phrase("%s The thread does not compute there: it sleeps, or waits for I/O or another thread.",
                  hotspot.text);
}

static char *evidence(const FindingFacts *facts)
{
    Phrase time = phrase_time_per_step(facts, facts->numbers[HOST_NS]);
    Phrase loop = sentence_tiny_loop(facts, facts->numbers[LOOP_OPERATORS]);
    Phrase cost =
        facts->numbers[WHILE_IDLE] == 1
            ? phrase("The GPU waits %s for host code that launches no work.", time.text)
            : phrase("The host spends %s on the critical path without launching GPU work.", time.text);
    if (facts->idle_ns != UNKNOWN)
        return memory_format("%s%s%s", cost.text, *loop.text ? loop.text : sentence_where(facts).text,
                             sentence_idle(facts).text);
    if (*loop.text)
        return memory_format("%s", loop.text + 1);
    return memory_format("The program spends %s outside its operators.%s", time.text,
                         sentence_where(facts).text);
}

static const char *advice_for(const FindingFacts *facts)
{
    if (facts->numbers[LOOP_OPERATORS] > 0 && facts->language == LANGUAGE_PYTORCH)
        return TINY_LOOP_ADVICE;
    if (facts->numbers[BLOCKED] == 1)
        return "Hand that work to a background thread, so that the step does not wait for it, or do it less "
               "often.";
    if (facts->idle_ns == UNKNOWN)
        return "Make that code faster, run it less often, or move it to another process.";
    return facts->hotspot.function && facts->engine == ENGINE_NONE
               ? "Make that code faster, run it less often, or move it to another process. Or launch GPU "
                 "work before it, so that both run at the same time."
               : NULL;
}

const FindingDefinition host_code_finding = {
    .tables = {VIEW_idle_blame, VIEW_lines},
    .fixed_numbers = NUMBER(WHOLE_FUNCTION) | NUMBER(BLOCKED) | NUMBER(WHILE_IDLE),
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .culprit = CULPRIT_HOST_CODE,
    .advice = "Make that code faster, or launch GPU work before it so that both run at the same time.",
    .pytorch_advice =
        "If it prepares input data, a DataLoader's workers can do that. To see which part is slow, mark "
        "parts with torch.profiler.record_function().",
    .cpp_advice = "It can also move to another thread, unless it is waiting for one. To see which part is "
                  "slow, mark parts with NVTX ranges.",
    .serving_advice = "Let the engine prepare a batch while the GPU runs the one before: --async-scheduling "
                      "in vLLM, and the overlap scheduler in SGLang and TensorRT-LLM. Or give each step more "
                      "requests. --view serving shows the time of sampling and scheduling.",
    .generate_advice = "Make that code faster; a streamer, a logits processor and a stopping criterion each "
                       "run once for every token. Or generate for more prompts at once.",
};
