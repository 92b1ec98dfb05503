/* The GPU finishes kernels faster than the host launches them. */
#include "analysis/findings/graph_misses.h"
#include "analysis/findings/launch_parts.h"
#include "analysis/findings/wording.h"

enum {
    KERNELS,
    SHORT_KERNELS,
    OVERHEAD_NS,
    /* These are parts of OVERHEAD_NS. The rest is the program's own code. */
    CALLS_NS,
    FRAMEWORK_NS, /* UNKNOWN if the trace has no operators of PyTorch */
    QUEUE_GAPS_NS,
    /* These three are UNKNOWN unless the profiler is a likely cause. */
    PROFILER_NS,
    NO_WORK_NS,
    PYTHON_CALLS,
    LOOP_OPERATORS /* UNKNOWN unless the hotspot is a loop of tiny operators */
};

enum {
    LIKELY_PROFILER_DIVISOR = 4,
    LEAST_GAPS_DIVISOR = 20
};

static void divide_overhead(const FindingContext *context, const RangeSet *time, FindingFacts *facts)
{
    int64_t *numbers = facts->numbers;
    LaunchParts parts = launch_parts_of(context, time);
    int64_t host_ns = numbers[OVERHEAD_NS] - context->costs.queue_gaps_ns;
    numbers[QUEUE_GAPS_NS] = context->costs.queue_gaps_ns;
    numbers[CALLS_NS] = value_min(parts.calls_ns, host_ns);
    if (facts->language == LANGUAGE_PYTORCH)
        numbers[FRAMEWORK_NS] = value_min(parts.operators_ns, host_ns - numbers[CALLS_NS]);
    if (parts.profiler_ns > numbers[OVERHEAD_NS] / LIKELY_PROFILER_DIVISOR) {
        numbers[PROFILER_NS] = value_min(parts.profiler_ns, host_ns);
        numbers[NO_WORK_NS] = parts.no_work_ns;
        numbers[PYTHON_CALLS] = parts.python_calls;
    }
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Costs *costs = &context->costs;
    LaunchOverhead overhead = launch_overhead(context);
    const TinyLoop *loop = &costs->tiny_loop;
    facts->saving_ns = overhead.is_a_loop ? value_min(value_max(loop->time_ns, loop->device_ns),
                                                      value_add(costs->idle_ns, loop->device_ns))
                                          : host_saving_ns(context, overhead.host_ns);
    if (!overhead.is_high && !overhead.is_a_loop)
        return false;
    GraphMisses misses = graph_misses_of(context);
    if (!overhead.is_a_loop && misses.have_most_launches && saving_is_significant(context, misses.saving_ns))
        return false; /* graph_miss names the cause */
    facts->numbers[KERNELS] = overhead.kernels;
    facts->numbers[SHORT_KERNELS] = costs->work[WORK_SHORT_KERNEL].count - costs->short_graph_kernels;
    facts->numbers[OVERHEAD_NS] = overhead.host_ns;
    const RangeSet none = {0};
    RangeSet time = range_set_union(overhead.includes_bursts ? &costs->launching_time : &none,
                                    overhead.includes_host_code ? &costs->code_time : &none);
    divide_overhead(context, &time, facts);
    if (overhead.is_a_loop) {
        facts->numbers[LOOP_OPERATORS] = loop->operators;
        facts->hotspot = tiny_loop_hotspot(context);
    } else {
        facts->hotspot = line_hotspot(context, slowest_line_at(context, &time));
    }
    array_free(&time);
    return true;
}

static Phrase short_kernels_clause(const int64_t numbers[])
{
    if (numbers[SHORT_KERNELS] <= 0)
        return (Phrase){0};
    return phrase(", and %s of them run for less than %d us",
                  phrase_percent(numbers[SHORT_KERNELS], numbers[KERNELS]).text, SHORT_KERNEL_NS / 1000);
}

static int64_t own_code_ns(const int64_t numbers[])
{
    int64_t rest_ns = value_max(numbers[OVERHEAD_NS], 0);
    for (int part = CALLS_NS; part <= QUEUE_GAPS_NS; part++)
        rest_ns -= value_min(value_max(numbers[part], 0), rest_ns);
    return rest_ns;
}

static Phrase phrase_part(const FindingFacts *facts, int64_t time_ns)
{
    return phrase_time(facts->steps > 0 ? finding_average(time_ns, facts->steps) : time_ns);
}

static Phrase parts_clause(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    if (numbers[CALLS_NS] == UNKNOWN)
        return (Phrase){0};
    Phrase gaps = {0}, framework = {0};
    if (numbers[QUEUE_GAPS_NS] > numbers[OVERHEAD_NS] / LEAST_GAPS_DIVISOR)
        gaps = phrase(", %s in gaps between queued kernels", phrase_part(facts, numbers[QUEUE_GAPS_NS]).text);
    if (numbers[FRAMEWORK_NS] != UNKNOWN)
        framework =
            phrase(", %s in PyTorch's operators around them", phrase_part(facts, numbers[FRAMEWORK_NS]).text);
    const char *rest = numbers[FRAMEWORK_NS] != UNKNOWN      ? "Python"
                       : facts->language == LANGUAGE_PYTORCH ? "Python and PyTorch"
                                                             : "the code between the calls";
    return phrase(": %s in the launch calls%s%s, and %s in %s", phrase_part(facts, numbers[CALLS_NS]).text,
                  framework.text, gaps.text, phrase_part(facts, own_code_ns(numbers)).text, rest);
}

static Phrase sentence_profiler(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    if (numbers[PROFILER_NS] == UNKNOWN)
        return (Phrase){0};
    Phrase reason = phrase("it records every operator");
    if (numbers[NO_WORK_NS] != UNKNOWN)
        reason = phrase(NO_WORK_NAME " does no work and should take under 1 us, but takes %s",
                        phrase_time(numbers[NO_WORK_NS]).text);
    else if (numbers[PYTHON_CALLS] > 0)
        reason =
            phrase("it records %s",
                   phrase_count_per_step(facts, numbers[PYTHON_CALLS], "Python call", "Python calls").text);
    return phrase(" The profiler's own overhead is the likely cause of at least %s: %s.",
                  phrase_time_per_step(facts, numbers[PROFILER_NS]).text, reason.text);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase loop = sentence_tiny_loop(facts, numbers[LOOP_OPERATORS]);
    return memory_format("The host launches %s%s. It needs %s on the critical path for that%s.%s%s%s",
                         phrase_count_per_step(facts, numbers[KERNELS], "kernel", "kernels").text,
                         short_kernels_clause(numbers).text,
                         phrase_time_per_step(facts, numbers[OVERHEAD_NS]).text, parts_clause(facts).text,
                         *loop.text ? loop.text : sentence_hotspot(facts, "that time").text,
                         sentence_profiler(facts).text, sentence_idle(facts).text);
}

static const char *advice_for(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    if (facts->language != LANGUAGE_PYTORCH)
        return NULL;
    if (numbers[LOOP_OPERATORS] > 0)
        return TINY_LOOP_ADVICE;
    if (numbers[PROFILER_NS] != UNKNOWN)
        return "Measure again with less overhead before you change the program: use kernspan record --light, "
               "or turn off "
               "torch.profiler's with_stack, record_shapes and execution trace.";
    if (!facts->engine && numbers[FRAMEWORK_NS] != UNKNOWN && own_code_ns(numbers) > numbers[OVERHEAD_NS] / 2)
        return "Most of the time is Python's, so run less of it between launches; --view lines shows where "
               "it goes. "
               "torch.compile() removes it from the model, and a CUDA graph from the whole step.";
    return NULL;
}

const FindingDefinition launch_bound_finding = {
    .tables = {VIEW_idle_blame, VIEW_lines},
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .culprit = CULPRIT_LAUNCHES,
    .advice = "Launch fewer and larger kernels, or replay them as a CUDA graph.",
    .pytorch_advice = "Try a larger batch or torch.compile(mode=\"reduce-overhead\"). In training, also give "
                      "the optimizer fused=True.",
    .cpp_advice = "Capture the launches once with cudaStreamBeginCapture, and then call cudaGraphLaunch.",
    .serving_advice =
        "Give each step more requests, or capture CUDA graphs for more of the steps; the column in_graphs of "
        "--view batch_sizes shows which have none.",
    .generate_advice =
        "Pass cache_implementation=\"static\" to generate(), which then compiles the decode step and replays "
        "it as a CUDA graph. Or generate for more prompts at once.",
};
