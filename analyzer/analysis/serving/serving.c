/* The tables `serving`, with a row for each kind of step, and `batch_sizes`, with one for each kind and class
 * of sizes. The ranks of one engine compute the same tokens, so counts are those of the busiest rank, not
 * sums. */
#include "analysis/graph/pace.h"
#include "analysis/rank_analysis.h"
#include "analysis/serving/step_costs.h"
#include "analysis/tally.h"
#include "model/serving_steps.h"

#include <math.h>
#include <stdlib.h>

/* These follow each table's keys. */
enum {
    STEPS,
    TOKENS,
    TOKEN_RATE,
    MEDIAN,
    P99,
    FIRST_TOKEN,
    PER_TOKEN,
    OF_PEAK,
    PEAK,
    IDLE_BETWEEN,
    SAMPLING,
    SCHEDULING,
    REQUESTS,
    IN_GRAPHS,
    ALL_STEPS, /* the columns from here on are of all ranks together */
    ALL_REQUESTS,
    GRAPH_STEPS,
    COUNTED_TOKENS,
    COUNTED_TIME, /* of the steps whose tokens are known; where they overlap, it counts once */
    LATENCIES,
    FIRST_TOKEN_TIMES,
    PER_TOKEN_TIMES,
    PEAK_SHARES,
    IDLE_TIMES,
    SAMPLING_TIMES,
    SCHEDULING_TIMES
};

#define SAMPLES_COLUMN(name)                                                                                 \
    {                                                                                                        \
        name, CELL_SAMPLES, MERGE_SUM, SHOW_NEVER                                                            \
    }

// clang-format off
#define FIGURE_COLUMNS(show_in_graphs) \
    {"steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS}, \
    {"tokens", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS}, \
    {"tokens_per_s", CELL_REAL, MERGE_DERIVED, SHOW_ALWAYS}, \
    {"median_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS}, \
    {"p99_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS}, \
    {"first_token_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_NONZERO}, \
    {"per_token_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_NONZERO}, \
    {"of_peak", CELL_SHARE, MERGE_DERIVED, SHOW_IF_NONZERO}, \
    {"peak", CELL_TEXT, MERGE_DERIVED, SHOW_IF_NONZERO}, \
    {"idle_between_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM}, \
    {"sampling_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM}, \
    {"scheduling_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM}, \
    {"avg_requests", CELL_REAL, MERGE_DERIVED, SHOW_IF_ROOM}, \
    {"in_graphs", CELL_SHARE, MERGE_DERIVED, show_in_graphs}, \
    {"all_steps", CELL_COUNT, MERGE_SUM, SHOW_NEVER}, \
    {"all_requests", CELL_COUNT, MERGE_SUM, SHOW_NEVER}, \
    {"graph_steps", CELL_COUNT, MERGE_SUM, SHOW_NEVER}, \
    {"counted_tokens", CELL_COUNT, MERGE_SUM, SHOW_NEVER}, \
    {"counted_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER}, \
    SAMPLES_COLUMN("latencies"), SAMPLES_COLUMN("first_token_times"), SAMPLES_COLUMN("per_token_times"), \
    SAMPLES_COLUMN("peak_shares"), SAMPLES_COLUMN("idle_times"), SAMPLES_COLUMN("sampling_times"), \
    SAMPLES_COLUMN("scheduling_times")
// clang-format on

enum {
    KIND_KEYS = 1,
    SIZE_KEYS = 3
};

static const Column kind_columns[] = {{"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
                                      FIGURE_COLUMNS(SHOW_IF_ROOM)};
static const Column size_columns[] = {{"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
                                      {"from_size", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
                                      {"to_size", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
                                      FIGURE_COLUMNS(SHOW_IF_NONZERO)};

/* Samples are integers, so a share is kept in these parts. */
static const double SHARE_PARTS = 1e9;

typedef Cell *FindFigures(Tally *tally, const ServingLabel *label);

static Cell *figures_of_kind(Tally *tally, const ServingLabel *label)
{
    return tally_keyed(tally, NOWHERE, (Cell[]){{.text = step_kind_names[label->kind]}}) + KIND_KEYS;
}

static Cell *figures_of_size(Tally *tally, const ServingLabel *label)
{
    SizeClass size = serving_size_class(label);
    const Cell keys[] = {
        {.text = step_kind_names[label->kind]}, {.integer = size.least}, {.integer = size.most}};
    return tally_keyed(tally, NOWHERE, keys) + SIZE_KEYS;
}

static void add_if_known(Cell *cell, int64_t value)
{
    if (value != UNKNOWN)
        samples_add(&cell->samples, value, 1);
}

static void add_step(Cell figures[], const ServingLabel *label, const StepPace *pace)
{
    cell_add(&figures[STEPS], 1);
    cell_add(&figures[ALL_STEPS], 1);
    cell_add(&figures[ALL_REQUESTS], label->requests);
    samples_add(&figures[LATENCIES].samples, pace->latency_ns, 1);
    if (label->tokens == UNKNOWN)
        return;
    cell_add(&figures[TOKENS], label->tokens);
    cell_add(&figures[COUNTED_TOKENS], label->tokens);
    cell_add(&figures[COUNTED_TIME], pace->length_ns);
}

static void add_cost(Cell figures[], const ServingCost *cost)
{
    figures[GRAPH_STEPS].integer += cost->replays_graph;
    add_if_known(&figures[IDLE_TIMES], cost->idle_between_ns);
    add_if_known(&figures[SAMPLING_TIMES], cost->sampling_ns);
    add_if_known(&figures[SCHEDULING_TIMES], cost->scheduling_ns);
    if (cost->of_peak >= 0 && cost->of_peak < SHARE_PARTS)
        add_if_known(&figures[PEAK_SHARES], llround(cost->of_peak * SHARE_PARTS));
}

/* A call of generate() that is being summed up. */
typedef struct {
    const ServingLabel *prefill, *decode; /* NULL until it has such a step */
    int64_t prefill_ns, decode_ns, decode_steps;
} Generation;

static void end_generation(Tally *tally, FindFigures *find, Generation *call)
{
    if (call->prefill)
        add_if_known(&find(tally, call->prefill)[FIRST_TOKEN_TIMES], call->prefill_ns);
    if (call->decode && !call->decode->is_speculative)
        add_if_known(&find(tally, call->decode)[PER_TOKEN_TIMES], call->decode_ns / call->decode_steps);
    *call = (Generation){0};
}

/* A call whose first step is not selected has no time to its first token. Each thread has calls of its own.
 */
static void add_generations(Tally *tally, FindFigures *find, const StepPace paces[])
{
    const Model *model = tally->model;
    Generation *calls = memory_zeroed(model->trace->threads.count, sizeof *calls);
    for (size_t i = 0; i < model->steps.count; i++) {
        const ServingLabel *label = model_label_of(model, i);
        if (!label || label->engine != ENGINE_GENERATE || !model->steps.items[i].selected)
            continue;
        Generation *call = &calls[model->trace->host.items[model->serving[i].event].thread];
        if (model_step_begins_generation(model, i)) {
            end_generation(tally, find, call);
            call->prefill = label;
        }
        int64_t *time_ns = label->kind == STEP_DECODE ? &call->decode_ns : &call->prefill_ns;
        *time_ns = value_add(*time_ns, paces[i].latency_ns);
        call->decode = label->kind == STEP_DECODE ? label : call->decode;
        call->decode_steps += label->kind == STEP_DECODE;
    }
    for (size_t thread = 0; thread < model->trace->threads.count; thread++)
        end_generation(tally, find, &calls[thread]);
    free(calls);
}

/* A gate reads only the latencies. */
static void collect_with(Tally *tally, const Model *model, FindFigures *find)
{
    if (!model->serving)
        return;
    StepPace *paces = pace_of_steps(model);
    const ServingCost *costs = tally->work ? NULL : rank_serving_costs(tally->analysis);
    for (size_t i = 0; i < model->steps.count; i++) {
        const ServingLabel *label = model_label_of(model, i);
        if (!label || !model->steps.items[i].selected)
            continue;
        Cell *figures = find(tally, label);
        add_step(figures, label, &paces[i]);
        if (costs)
            add_cost(figures, &costs[i]);
    }
    add_generations(tally, find, paces);
    free(paces);
}

static void derive_figures(Cell figures[], Cell kind)
{
    figures[TOKEN_RATE].real = 1e9 * share_of(figures[COUNTED_TOKENS], figures[COUNTED_TIME].integer).real;
    figures[MEDIAN].integer = samples_median(figures[LATENCIES].samples);
    figures[P99].integer = samples_percentile(figures[LATENCIES].samples, 99);
    figures[FIRST_TOKEN].integer = samples_median(figures[FIRST_TOKEN_TIMES].samples);
    figures[PER_TOKEN].integer = samples_median(figures[PER_TOKEN_TIMES].samples);
    figures[IDLE_BETWEEN].integer = samples_median(figures[IDLE_TIMES].samples);
    figures[SAMPLING].integer = samples_median(figures[SAMPLING_TIMES].samples);
    figures[SCHEDULING].integer = samples_median(figures[SCHEDULING_TIMES].samples);
    figures[REQUESTS] = share_of(figures[ALL_REQUESTS], figures[ALL_STEPS].integer);
    figures[IN_GRAPHS] = share_of(figures[GRAPH_STEPS], figures[ALL_STEPS].integer);
    int64_t parts = samples_median(figures[PEAK_SHARES].samples);
    bool is_decode = cell_choice(kind, step_kind_names, STEP_KIND_COUNT) == STEP_DECODE;
    figures[OF_PEAK].real = parts == UNKNOWN ? NAN : (double)parts / SHARE_PARTS;
    figures[PEAK].text = parts == UNKNOWN ? NULL : is_decode ? "bandwidth" : "flops";
}

static void collect_kinds(Tally *tally, const Model *model)
{
    collect_with(tally, model, figures_of_kind);
}

static void collect_sizes(Tally *tally, const Model *model)
{
    collect_with(tally, model, figures_of_size);
}

static void derive_kind(Cell row[], const RunTotals *totals)
{
    (void)totals;
    derive_figures(row + KIND_KEYS, row[0]);
}

static void derive_size(Cell row[], const RunTotals *totals)
{
    (void)totals;
    derive_figures(row + SIZE_KEYS, row[0]);
}

const View serving_view = {
    .title = "Serving",
    VIEW_COLUMNS(kind_columns),
    .brief_rows = STEP_KIND_COUNT,
    .summed_over_time = {"steps", "tokens"},
    .collect = collect_kinds,
    .derive = derive_kind,
};

const View batch_sizes_view = {
    .title = "Serving by batch size (requests for decode, tokens for prefill and mixed)",
    VIEW_COLUMNS(size_columns),
    .summed_over_time = {"steps", "tokens"},
    .collect = collect_sizes,
    .derive = derive_size,
};
