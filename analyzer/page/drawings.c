#include "page/drawings.h"

#include "analysis/rank_analysis.h"
#include "model/allocation_failures.h"
#include "page/json.h"

#include <stdlib.h>

enum {
    MOST_RANKS = 16,
    SLICES_IN_A_PAGE = 420 * 1000,
    SLICES_IN_MEMORY = 2 * 1000 * 1000,
    FEWEST_SLICES = 1000,
    POINTS_IN_A_PAGE = 12 * 1000,
    FRAMES_IN_A_PAGE = 1600,
    BARS_OF_A_RANK = 500,
    MARGIN_DIVISOR = 20
};

/* Reasons to keep a rank in the page: it is among the top `ranks` by this column. Earlier rows have priority.
 */
static const struct {
    ViewId view;
    const char *column;
    size_t ranks;
} reasons[] = {
    {VIEW_failed_allocations, "requested_bytes", 2},
    {VIEW_hangs, "waiting_ranks", 4},
    {VIEW_stragglers, "caused_wait_ns", 4},
    {VIEW_findings, "saving_ns", 4},
    {VIEW_run, "slowest_step_ns", 2},
    {VIEW_memory_peaks, "peak_allocated_bytes", 1},
};

void drawings_begin(Drawings *drawings, size_t expected_ranks)
{
    size_t share = SLICES_IN_MEMORY / value_max(expected_ranks, 1);
    *drawings = (Drawings){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .most_slices = value_min(value_max(share, FEWEST_SLICES), SLICES_IN_A_PAGE)};
}

/* If memory runs out in the steps, the chart shows them up to the failure. Set-up may take far longer. */
static Range memory_span(const Model *model)
{
    Range whole = timeline_span(model), steps = timeline_span_of_steps(model);
    int64_t failure_ns = UNKNOWN;
    AllocationFailures failures = allocation_failures_find(model);
    ARRAY_FOR_EACH (place, &failures)
        if (place->outcome != OUTCOME_CAUGHT)
            failure_ns = value_max(failure_ns, model->trace->allocator_states.items[place->last].time_ns);
    array_free(&failures);
    if (model->steps.count == 0 || failure_ns <= steps.start_ns)
        return whole;
    int64_t margin_ns = (failure_ns - steps.start_ns) / MARGIN_DIVISOR + 1;
    return range_common(whole, (Range){steps.start_ns - margin_ns, value_add(failure_ns, margin_ns)});
}

void drawings_observe(void *context, RankAnalysis *analysis)
{
    Drawings *drawings = context;
    const Model *model = analysis->model;
    Drawing drawing = {
        .rank = model->trace->rank,
        .timeline = timeline_make(rank_graph(analysis), drawings->most_slices),
        .memory = memory_curves_make(analysis, memory_span(model),
                                     value_min(drawings->most_slices / 2, POINTS_IN_A_PAGE)),
        .flame = flame_make(analysis, value_min(drawings->most_slices / 10, FRAMES_IN_A_PAGE)),
        .phases = step_phases_make(model, rank_graph(analysis)->timed_count,
                                   value_min(drawings->most_slices / 10, BARS_OF_A_RANK)),
    };
    pthread_mutex_lock(&drawings->lock);
    *array_push(&drawings->list) = drawing;
    pthread_mutex_unlock(&drawings->lock);
}

static int compare_ranks(const void *left, const void *right)
{
    const Drawing *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? 1 : -1;
    return (a->timeline.start_ns > b->timeline.start_ns) - (a->timeline.start_ns < b->timeline.start_ns);
}

static int compare_priorities(const void *left, const void *right)
{
    const Drawing *a = left, *b = right;
    return a->priority != b->priority ? (a->priority < b->priority ? 1 : -1) : compare_ranks(a, b);
}

static void prioritize_top_ranks(Drawings *drawings, const Table *table, size_t reason)
{
    int rank = table_column(table, "rank"), amount = table_column(table, reasons[reason].column);
    IdMap top_ranks = {0};
    while (top_ranks.count < reasons[reason].ranks) {
        const Cell *best = NULL;
        for (size_t i = 0; i < table->row_count; i++) {
            const Cell *row = table_row(table, i);
            if (row[amount].integer > (best ? best[amount].integer : 0) &&
                id_map_get(&top_ranks, row[rank].integer, 0) == NONE)
                best = row;
        }
        if (!best)
            break;
        *id_map_at(&top_ranks, best[rank].integer, 0) = 0;
    }
    ARRAY_FOR_EACH (drawing, &drawings->list)
        if (id_map_get(&top_ranks, drawing->rank, 0) != NONE)
            drawing->priority = value_max(drawing->priority, COUNT_OF(reasons) - reason);
    id_map_free(&top_ranks);
}

static void keep_first(Drawings *drawings, size_t count)
{
    while (drawings->list.count > count) {
        Drawing *drawing = &drawings->list.items[--drawings->list.count];
        timeline_free(&drawing->timeline);
        memory_curves_free(&drawing->memory);
        flame_free(&drawing->flame);
        array_free(&drawing->phases);
    }
}

void drawings_choose(Drawings *drawings, const Tables *tables)
{
    if (drawings->list.count == 0)
        return;
    for (size_t reason = 0; reason < COUNT_OF(reasons); reason++)
        if (tables->of[reasons[reason].view])
            prioritize_top_ranks(drawings, tables->of[reasons[reason].view], reason);
    qsort(drawings->list.items, drawings->list.count, sizeof(Drawing), compare_priorities);
    keep_first(drawings, MOST_RANKS);
    qsort(drawings->list.items, drawings->list.count, sizeof(Drawing), compare_ranks);
}

/* Each rank gets an equal share of `most_bytes`, plus what the ranks before it did not use. */
void drawings_write(FILE *out, Drawings *drawings, size_t most_bytes)
{
    Draft draft;
    draft_begin(&draft);
    size_t count = drawings->list.count;
    for (size_t i = 0; i < count; i++) {
        Drawing *drawing = &drawings->list.items[i];
        size_t until_bytes = most_bytes / count * (i + 1);
        fputs(i ? ",\n{\"rank\":" : "\n{\"rank\":", draft.stream);
        json_put_integer(draft.stream, drawing->rank);
        fputs(",\"memory\":", draft.stream);
        memory_curves_write(draft.stream, &drawing->memory, POINTS_IN_A_PAGE / count);
        fputs(",\n\"flame\":", draft.stream);
        flame_write(draft.stream, &drawing->flame, FRAMES_IN_A_PAGE / count);
        fputs(",\n\"phases\":", draft.stream);
        step_phases_write(draft.stream, &drawing->phases);
        fputs(",\n\"timeline\":", draft.stream);
        size_t used = draft_length(&draft);
        timeline_write(draft.stream, &drawing->timeline, used < until_bytes ? until_bytes - used : 0);
        fputc('}', draft.stream);
    }
    fputc('[', out);
    draft_copy(&draft, out);
    fputc(']', out);
    draft_free(&draft);
}

void drawings_free(Drawings *drawings)
{
    keep_first(drawings, 0);
    array_free(&drawings->list);
}
