/* A serving engine pads each batch up to a size that it has a graph for, and the padding takes time.
 *
 * Padding is often free, because a small batch is limited by reading the weights. So its cost is measured: if
 * the graph for 32 tokens takes 4 ms and the one for 128 takes 10 ms, a graph for 40 would take about 4.5 ms.
 * If the run replays no smaller graph, the roofline says how much of each kernel's time depends on the size.
 * Attention is left out, since its work depends on the real requests. */
#include "analysis/device/floors.h"
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/rank_analysis.h"
#include "model/operators.h"
#include "model/serving_steps.h"
#include "table/samples.h"

#include <math.h>
#include <stdlib.h>

enum {
    PADDED_STEPS,
    PADDING_TOKENS,
    GRAPH_TOKENS, /* of those steps */
    WORST_TOKENS, /* the batch whose padding costs the most over the run, and its graph */
    WORST_GRAPH,
    COST_NS
};

/* The graphs of one step. */
typedef struct {
    int64_t size; /* in tokens; 0 if it is not known */
    int64_t time_ns;
    double roofline_cost_ns;
} StepGraphs;

typedef struct {
    int64_t size, time_ns;
    Samples *times;
} GraphSize;

typedef ARRAY(GraphSize) GraphSizes;

static bool grows_with_padding(const FindingContext *context, uint32_t device_event)
{
    const Model *model = context->model;
    const DeviceNode *node = &model->device[device_event];
    return window_contains(&context->window, node->step, 0) && model_label_of(model, node->step) &&
           node->category != CATEGORY_ATTENTION && !node->communicates && model_is_replayed(model, node);
}

/* Where the label does not give the size, the rows of the graph's first product do. */
static StepGraphs *measure_steps(const FindingContext *context)
{
    const Model *model = context->model;
    StepGraphs *steps = memory_zeroed(model->steps.count, sizeof *steps);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (!grows_with_padding(context, i))
            continue;
        StepGraphs *step = &steps[node->step];
        step->time_ns = value_add(step->time_ns, model_device_ns(model, i));
        step->size = step->size ? step->size : value_max(model->serving[node->step].label.graph_tokens, 0);
        uint32_t product = step->size == 0 && node->category == CATEGORY_GEMM
                               ? model_operator_of(model, node->capture)
                               : NONE;
        if (product != NONE)
            step->size = trace_rows_of_product(model->trace, &model->trace->host.items[product]);
    }
    for (size_t i = 0; i < model->steps.count; i++)
        if (steps[i].size > 0 &&
            (model->serving[i].label.tokens <= 0 || model->serving[i].label.is_speculative ||
             steps[i].size < model->serving[i].label.tokens))
            steps[i].size = 0;
    return steps;
}

static void add_roofline_costs(const FindingContext *context, StepGraphs steps[])
{
    const Model *model = context->model;
    const OperatorRuns *runs = rank_operator_runs(context->analysis);
    ARRAY_FOR_EACH (run, &runs->list) {
        uint32_t step = model->device[run->longest].step;
        if (!grows_with_padding(context, run->longest) || steps[step].size == 0)
            continue;
        Floor floor = floor_of_run(model, runs, run);
        double real_share = (double)model->serving[step].label.tokens / (double)steps[step].size;
        if (floor.compute_ns > floor.memory_ns)
            steps[step].roofline_cost_ns +=
                (double)run->device_ns * (1 - fmax(real_share, floor.memory_ns / floor.compute_ns));
    }
}

static int by_size(const void *left, const void *right)
{
    return value_order(&((const GraphSize *)left)->size, &((const GraphSize *)right)->size);
}

/* Returns the sizes in rising order, each with its median time. `index` gets their positions. */
static GraphSizes measure_sizes(const StepGraphs steps[], size_t count, IdMap *index)
{
    GraphSizes sizes = {0};
    for (const StepGraphs *step = steps; step < steps + count; step++) {
        if (step->size == 0)
            continue;
        uint32_t *known = id_map_at(index, step->size, 0);
        if (*known >= sizes.count) {
            *known = sizes.count;
            *array_push(&sizes) = (GraphSize){.size = step->size};
        }
        samples_add_one(&sizes.items[*known].times, step->time_ns);
    }
    if (sizes.count > 0)
        qsort(sizes.items, sizes.count, sizeof *sizes.items, by_size);
    ARRAY_FOR_EACH (size, &sizes) {
        size->time_ns = samples_median(size->times);
        free(size->times);
        *id_map_at(index, size->size, 0) = size - sizes.items;
    }
    return sizes;
}

static int64_t cost_of(const StepGraphs *step, int64_t tokens, const GraphSizes *sizes, const IdMap *index)
{
    const GraphSize *own = &sizes->items[id_map_get(index, step->size, 0)];
    if (own == sizes->items)
        return llround(fmin(step->roofline_cost_ns, (double)step->time_ns));
    const GraphSize *smaller = own - 1;
    double share = fmin((double)(own->size - tokens) / (double)(own->size - smaller->size), 1);
    return llround(share * (double)value_min(value_max(own->time_ns - smaller->time_ns, 0), TIME_LIMIT_NS));
}

static void add_padding(const Model *model, const StepGraphs steps[], int64_t numbers[])
{
    IdMap index = {0};
    GraphSizes sizes = measure_sizes(steps, model->steps.count, &index);
    int64_t *size_costs_ns = memory_zeroed(sizes.count, sizeof *size_costs_ns), worst_ns = 0;
    numbers[PADDED_STEPS] = numbers[PADDING_TOKENS] = numbers[GRAPH_TOKENS] = numbers[COST_NS] = 0;
    for (size_t i = 0; sizes.count > 0 && i < model->steps.count; i++) {
        int64_t tokens = model->serving[i].label.tokens;
        int64_t cost_ns = steps[i].size > 0 ? cost_of(&steps[i], tokens, &sizes, &index) : 0;
        if (cost_ns <= 0)
            continue;
        numbers[PADDED_STEPS]++;
        numbers[PADDING_TOKENS] = value_add(numbers[PADDING_TOKENS], steps[i].size - tokens);
        numbers[GRAPH_TOKENS] = value_add(numbers[GRAPH_TOKENS], steps[i].size);
        numbers[COST_NS] = value_add(numbers[COST_NS], cost_ns);
        int64_t *size_ns = &size_costs_ns[id_map_get(&index, steps[i].size, 0)];
        *size_ns = value_add(*size_ns, cost_ns);
        if (*size_ns > worst_ns) {
            worst_ns = *size_ns;
            numbers[WORST_TOKENS] = tokens;
            numbers[WORST_GRAPH] = steps[i].size;
        }
    }
    free(size_costs_ns);
    array_free(&sizes);
    id_map_free(&index);
}

/* generate() pads nothing. */
static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (facts->engine == ENGINE_NONE || facts->engine == ENGINE_GENERATE)
        return false;
    StepGraphs *steps = measure_steps(context);
    add_roofline_costs(context, steps);
    add_padding(context->model, steps, facts->numbers);
    free(steps);
    facts->saving_ns = facts->numbers[COST_NS];
    return saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    return memory_format(
        "In %s, the batch is padded up to the size of a captured graph, and %s of those graphs' tokens are "
        "padding. That costs the GPU about %s in each. The graph for %s costs the most, with batches such as "
        "%s.",
        phrase_counted(numbers[PADDED_STEPS], "step").text,
        phrase_percent(numbers[PADDING_TOKENS], numbers[GRAPH_TOKENS]).text,
        phrase_time(finding_average(numbers[COST_NS], numbers[PADDED_STEPS])).text,
        phrase_counted(numbers[WORST_GRAPH], "token").text, phrase_count(numbers[WORST_TOKENS]).text);
}

static const char *advice_for(const FindingFacts *facts)
{
    static const char *const advice[ENGINE_COUNT] = {
        [ENGINE_VLLM] =
            "Add the sizes that occur to --cudagraph-capture-sizes; --view batch_sizes lists them.",
        [ENGINE_SGLANG] = ("Add the sizes that occur to --cuda-graph-bs-decode, which older releases call "
                           "--cuda-graph-bs; --view batch_sizes lists them."),
        [ENGINE_TENSORRT_LLM] =
            "Add the sizes that occur to batch_sizes in cuda_graph_config; --view batch_sizes lists them."};
    return advice[facts->engine];
}

const FindingDefinition graph_padding_finding = {
    .tables = {VIEW_batch_sizes},
    .fixed_numbers = NUMBER(WORST_TOKENS) | NUMBER(WORST_GRAPH),
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Capture graphs for the sizes that occur; --view batch_sizes lists them.",
    .in_some_steps_only = true,
};
