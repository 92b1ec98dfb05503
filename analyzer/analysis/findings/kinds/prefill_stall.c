/* Requests that are decoding get no token while a serving engine computes other requests' prompts. They wait
 * for the whole of a mixed step, or for a series of prefill steps. A fix shortens that wait, and not the run.
 */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "model/serving_steps.h"
#include "table/samples.h"

#include <stdlib.h>

enum {
    STALLS,
    DECODE_NS,
    LONGEST_STEP, /* these four are of the longest stall */
    LONGEST_NS,
    LONGEST_TOKENS,
    LONGEST_REQUESTS
};

enum {
    LEAST_DECODES_IN_A_STALL = 4,
    LEAST_STALL_NS = 20000000 /* a reader does not notice less */
};

typedef struct {
    uint32_t first_step;
    int64_t time_ns, tokens, new_requests, waiting_requests;
} PrefillSeries;

static int64_t median_decode_ns(const FindingContext *context)
{
    Samples *latencies = NULL;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        const ServingLabel *label = model_label_of(context->model, i);
        if (label && label->kind == STEP_DECODE && context->window.steps[i].analyzed)
            samples_add_one(&latencies, context->window.steps[i].pace.latency_ns);
    }
    int64_t median_ns = samples_median(latencies);
    free(latencies);
    return median_ns;
}

/* An outlier is slow for some other reason than its prompt. */
static void add_step(PrefillSeries *series, const FindingContext *context, uint32_t step)
{
    const ServingLabel *label = &context->model->serving[step].label;
    const WindowStep *measured = &context->window.steps[step];
    series->first_step = series->time_ns == 0 ? step : series->first_step;
    series->time_ns =
        value_add(series->time_ns, measured->outlier ? measured->usual_ns : measured->pace.latency_ns);
    series->tokens = label->tokens == UNKNOWN || series->tokens == UNKNOWN
                         ? UNKNOWN
                         : value_add(series->tokens, label->tokens);
}

/* `usual_ns` is how long the requests would have waited anyway. */
static void judge(const Model *model, PrefillSeries series, int64_t usual_ns, FindingFacts *facts)
{
    int64_t *numbers = facts->numbers;
    if (series.waiting_requests == 0 || series.time_ns / LEAST_DECODES_IN_A_STALL < numbers[DECODE_NS] ||
        series.time_ns - usual_ns < LEAST_STALL_NS)
        return;
    numbers[STALLS]++;
    facts->saving_ns = value_add(facts->saving_ns, series.time_ns - usual_ns);
    if (series.time_ns <= numbers[LONGEST_NS])
        return;
    numbers[LONGEST_STEP] = model->steps.items[series.first_step].number;
    numbers[LONGEST_NS] = series.time_ns;
    numbers[LONGEST_TOKENS] = series.tokens;
    numbers[LONGEST_REQUESTS] = series.waiting_requests;
}

/* Prefill steps hold up requests only if a decode comes before them, and the decode after them has more
 * requests than they have brought. Unless its label says otherwise, each prefill brings all of its own. */
static void find_stalls(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    PrefillSeries series = {0};
    int64_t running = 0;
    for (size_t i = 0; i < model->steps.count; i++) {
        const ServingLabel *label = context->window.steps[i].analyzed ? model_label_of(model, i) : NULL;
        if (label && label->kind == STEP_PREFILL) {
            add_step(&series, context, i);
            series.new_requests = value_add(
                series.new_requests, label->new_requests == UNKNOWN ? label->requests : label->new_requests);
        } else if (label) {
            int64_t decoding = label->decode_requests == UNKNOWN ? label->requests : label->decode_requests;
            series.waiting_requests = value_max(value_min(running, decoding - series.new_requests), 0);
            judge(model, series, 0, facts);
            if (label->kind == STEP_MIXED) {
                PrefillSeries mixed = {.waiting_requests = label->decode_requests};
                add_step(&mixed, context, i);
                judge(model, mixed, facts->numbers[DECODE_NS], facts);
            }
            series = (PrefillSeries){0};
            running = label->requests;
        }
        if (!label || pace_pauses_after(model, i)) {
            series = (PrefillSeries){0};
            running = 0;
        }
    }
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (facts->engine == ENGINE_NONE || facts->engine == ENGINE_GENERATE)
        return false;
    facts->numbers[DECODE_NS] = median_decode_ns(context);
    facts->saving_ns = facts->numbers[STALLS] = 0;
    if (facts->numbers[DECODE_NS] != UNKNOWN)
        find_stalls(context, facts);
    return saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase tokens = {0}, times = {0};
    if (numbers[LONGEST_TOKENS] != UNKNOWN)
        tokens = phrase(" of %s", phrase_counted(numbers[LONGEST_TOKENS], "token").text);
    if (numbers[STALLS] > 1)
        times = phrase(" Such stalls happen %s times.", phrase_count(numbers[STALLS]).text);
    Phrase requests = numbers[LONGEST_REQUESTS] == UNKNOWN
                          ? phrase("the requests in decode")
                          : phrase("%s in decode", phrase_counted(numbers[LONGEST_REQUESTS], "request").text);
    return memory_format(
        "At step %s, a prefill%s holds up %s for %s, where a decode step takes %s.%s The saving is "
        "in those requests' time between tokens, and not in throughput.",
        phrase_id(numbers[LONGEST_STEP]).text, tokens.text, requests.text,
        phrase_time(numbers[LONGEST_NS]).text, phrase_time(numbers[DECODE_NS]).text, times.text);
}

static const char *advice_for(const FindingFacts *facts)
{
    static const char *const advice[ENGINE_COUNT] = {
        [ENGINE_VLLM] =
            "If that latency matters, lower --max-num-batched-tokens, or run prefill on separate GPUs.",
        [ENGINE_SGLANG] =
            "If that latency matters, lower --chunked-prefill-size and pass --enable-mixed-chunk, or run "
            "prefill on separate GPUs.",
        [ENGINE_TENSORRT_LLM] =
            "If that latency matters, set enable_chunked_prefill and lower max_num_tokens, or run "
            "prefill on separate GPUs."};
    return advice[facts->engine];
}

static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    const FindingFacts *longest = later->numbers[LONGEST_NS] > earlier->numbers[LONGEST_NS] ? later : earlier;
    for (int i = LONGEST_STEP; i <= LONGEST_REQUESTS; i++)
        joined->numbers[i] = longest->numbers[i];
}

const FindingDefinition prefill_stall_finding = {
    .tables = {VIEW_batch_sizes},
    .join = join,
    .fixed_numbers = NUMBER(DECODE_NS) | NUMBER(LONGEST_STEP) | NUMBER(LONGEST_NS) | NUMBER(LONGEST_TOKENS) |
                     NUMBER(LONGEST_REQUESTS),
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "If that latency matters, split long prompts into chunks that run with the decodes, or run "
              "prefill on separate GPUs.",
    .in_some_steps_only = true,
};
