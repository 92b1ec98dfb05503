/* A serving engine's decode steps replay no graph, and the GPU waits for their launches. */
#include "analysis/findings/graph_misses.h"
#include "analysis/findings/wording.h"

enum {
    MISSED,
    REPLAYED,
    LEAST_REQUESTS,
    MOST_REQUESTS,
    MOST_REPLAYED_REQUESTS,
    MISSED_NS,
    REPLAYED_NS,
    IDLE_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    GraphMisses misses = graph_misses_of(context);
    int64_t *numbers = facts->numbers;
    numbers[MISSED] = misses.missed;
    numbers[REPLAYED] = misses.replayed;
    numbers[LEAST_REQUESTS] = misses.least_requests;
    numbers[MOST_REQUESTS] = misses.most_requests;
    numbers[MOST_REPLAYED_REQUESTS] = misses.most_replayed_requests;
    numbers[MISSED_NS] = misses.missed_ns;
    numbers[REPLAYED_NS] = misses.replayed_ns;
    facts->saving_ns = numbers[IDLE_NS] = misses.saving_ns;
    return saving_is_significant(context, facts->saving_ns);
}

static bool are_too_large(const int64_t numbers[])
{
    return numbers[LEAST_REQUESTS] > numbers[MOST_REPLAYED_REQUESTS];
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase idle = phrase_time(finding_average(numbers[IDLE_NS], numbers[MISSED]));
    if (numbers[REPLAYED] <= 0)
        return memory_format(
            "No decode step replays a CUDA graph. A step takes %s, and the GPU waits for launches "
            "for %s of that.",
            phrase_time(numbers[MISSED_NS]).text, idle.text);
    Phrase sizes = phrase_counted(numbers[MOST_REQUESTS], "request"), largest = {0};
    if (numbers[LEAST_REQUESTS] < numbers[MOST_REQUESTS])
        sizes = phrase("%s to %s", phrase_count(numbers[LEAST_REQUESTS]).text,
                       phrase_counted(numbers[MOST_REQUESTS], "request").text);
    if (are_too_large(numbers))
        largest = phrase(", and the largest batch that replays one has %s",
                         phrase_count(numbers[MOST_REPLAYED_REQUESTS]).text);
    return memory_format(
        "No CUDA graph is replayed in %s of the %s. Those steps have %s%s. They take %s, against %s with a "
        "graph, and the GPU waits %s longer for launches in each.",
        phrase_count(numbers[MISSED]).text,
        phrase_counted(value_add(value_max(numbers[MISSED], 0), numbers[REPLAYED]), "decode step").text,
        sizes.text, largest.text, phrase_time(numbers[MISSED_NS]).text,
        phrase_time(numbers[REPLAYED_NS]).text, idle.text);
}

static const char *advice_for(const FindingFacts *facts)
{
    static const char *const turn_on[ENGINE_COUNT] = {
        [ENGINE_VLLM] =
            "Turn CUDA graphs on: drop --enforce-eager, and check that the log reports their capture.",
        [ENGINE_SGLANG] =
            "Turn CUDA graphs on: drop --disable-cuda-graph, and check that the log reports their capture.",
        [ENGINE_TENSORRT_LLM] = "Turn CUDA graphs on with cuda_graph_config."};
    static const char *const enlarge[ENGINE_COUNT] = {
        [ENGINE_VLLM] = "Capture graphs up to your largest batch: raise --max-cudagraph-capture-size, or add "
                        "that size to --cudagraph-capture-sizes.",
        [ENGINE_SGLANG] = "Capture graphs up to your largest batch: raise --cuda-graph-max-bs-decode, which "
                          "older releases call --cuda-graph-max-bs.",
        [ENGINE_TENSORRT_LLM] =
            "Capture graphs up to your largest batch: raise max_batch_size in cuda_graph_config."};
    if (facts->numbers[REPLAYED] <= 0)
        return turn_on[facts->engine];
    return are_too_large(facts->numbers) ? enlarge[facts->engine] : NULL;
}

static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    joined->numbers[LEAST_REQUESTS] =
        value_min(earlier->numbers[LEAST_REQUESTS], later->numbers[LEAST_REQUESTS]);
    for (int i = MOST_REQUESTS; i <= MOST_REPLAYED_REQUESTS; i++)
        joined->numbers[i] = value_max(earlier->numbers[i], later->numbers[i]);
}

const FindingDefinition graph_miss_finding = {
    .tables = {VIEW_batch_sizes},
    .join = join,
    .fixed_numbers = NUMBER(LEAST_REQUESTS) | NUMBER(MOST_REQUESTS) | NUMBER(MOST_REPLAYED_REQUESTS),
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Capture a graph for each size of decode that occurs, or let the engine pad a batch to a "
              "captured size.",
    .in_some_steps_only = true,
};
