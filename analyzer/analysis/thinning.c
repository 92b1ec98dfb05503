#include "analysis/thinning.h"

#include "analysis/ranks/arrivals.h"
#include "analysis/ranks/endings.h"
#include "base/hash.h"
#include "table/joins.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* These are parts of the most steps. */
    SAMPLED_PERCENT = 60,
    SLOWEST_PERCENT = 10,

    LAST_COLLECTIVES = 256,
    MOST_UNFINISHED_COLLECTIVES = 4096,
    COLLECTIVES_IN_A_LOT = 64
};

static double lot_of(int64_t first, int64_t second)
{
    const int64_t key[] = {first, second};
    return (double)(uint32_t)hash_bytes(key, sizeof key) / 0x1p32;
}

double thinning_lot_of_arrival(const Cell row[], bool by_step)
{
    if (row[ARRIVAL_STEP].integer != UNKNOWN && (by_step || row[ARRIVAL_ID].integer == UNKNOWN))
        return lot_of(value_max(row[ARRIVAL_ROUND].integer, 0), row[ARRIVAL_STEP].integer);
    int64_t number =
        row[ARRIVAL_ID].integer != UNKNOWN ? row[ARRIVAL_ID].integer : row[ARRIVAL_POSITION].integer;
    return lot_of(-1, number / COLLECTIVES_IN_A_LOT);
}

bool thinning_goes_by_step(const Table *run)
{
    for (size_t row = 0; run && row < run->row_count; row++)
        if (table_cell(run, row, "steps_of_loop").integer > 0)
            return false;
    return true;
}

static void add_note(Table *tables[], const char *note)
{
    if (tables[VIEW_notes])
        view_row_of_run(tables[VIEW_notes], note);
}

/* The last collectives that finished count, and so do those that are queued after them. */
static bool is_among_last(Table *counts, const Cell row[])
{
    Cell keys[4] = {[3] = row[ARRIVAL_RANK]};
    arrival_series(row, keys);
    size_t series = table_find_or_add(counts, keys);
    Cell *count = table_row(counts, series) + COUNT_OF(keys);
    bool is_last = count[0].integer < LAST_COLLECTIVES && count[1].integer < MOST_UNFINISHED_COLLECTIVES;
    count[row[ARRIVAL_END].integer == UNKNOWN].integer++;
    return is_last;
}

static void note_dropped(Table *endings, const IdMap *dropped, double share)
{
    IdMap is_noted = {0};
    for (size_t i = 0; i < endings->row_count; i++) {
        Cell *row = table_row(endings, i);
        uint32_t count = id_map_get(dropped, row[ENDING_RANK].integer, 0),
                 *noted = id_map_at(&is_noted, row[ENDING_RANK].integer, 0);
        row[ENDING_KEPT_SHARE].real = fmin(row[ENDING_KEPT_SHARE].real, share);
        cell_add(&row[ENDING_DROPPED_COLLECTIVES], count == NONE || *noted != NONE ? 0 : count + 1);
        *noted = 0;
    }
    id_map_free(&is_noted);
}

static void thin_arrivals(Table *tables[], double share)
{
    static const Column columns[] = {{"communicator", CELL_TEXT, MERGE_KEY, SHOW_NEVER},
                                     {"device", CELL_ID, MERGE_KEY, SHOW_NEVER},
                                     {"is_message", CELL_FLAG, MERGE_KEY, SHOW_NEVER},
                                     {"rank", CELL_ID, MERGE_KEY, SHOW_NEVER},
                                     {"finished", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
                                     {"unfinished", CELL_COUNT, MERGE_SUM, SHOW_NEVER}};
    Table *arrivals = tables[VIEW_arrivals], *counts = table_new("counts", columns, COUNT_OF(columns));
    bool by_step = thinning_goes_by_step(tables[VIEW_run]);
    uint32_t *kept = memory_new(arrivals->row_count, sizeof *kept);
    size_t first = arrivals->row_count;
    IdMap dropped = {0};
    for (size_t i = arrivals->row_count; i-- > 0;) {
        const Cell *row = table_row(arrivals, i);
        if (is_among_last(counts, row) || thinning_lot_of_arrival(row, by_step) < share)
            kept[--first] = i;
        else
            ++*id_map_at(&dropped, row[ARRIVAL_RANK].integer, 0);
    }
    if (first > 0) {
        table_arrange(arrivals, kept + first, arrivals->row_count - first);
        note_dropped(tables[VIEW_endings], &dropped, share);
        add_note(tables,
                 "The run is long, so its ranks are compared in a sample of its collectives. The totals of "
                 "`collectives` and `stragglers` are estimates.");
    }
    id_map_free(&dropped);
    table_free(counts);
    free(kept);
}

void thinning_limit_arrivals(Table *tables[VIEW_COUNT], size_t most_rows)
{
    const Table *arrivals = tables[VIEW_arrivals], *endings = tables[VIEW_endings];
    if (!arrivals || !endings || endings->row_count == 0)
        return;
    double share = fmin(table_row(endings, 0)[ENDING_KEPT_SHARE].real, 1);
    if (share < 1)
        thin_arrivals(tables, share);
    if (arrivals->row_count > most_rows)
        thin_arrivals(tables, share * (double)most_rows / (double)arrivals->row_count * 3 / 4);
}

typedef struct {
    int rank, round, step; /* columns */
    double share;
    IdMap slowest; /* (rank and round, number) */
} StepSieve;

static uint64_t rank_and_round(const StepSieve *sieve, const Cell row[])
{
    return (uint64_t)row[sieve->rank].integer << 32 | (uint32_t)value_max(row[sieve->round].integer, 0);
}

static void use_columns(StepSieve *sieve, const Table *table)
{
    sieve->rank = table_column(table, "rank");
    sieve->round = table_column(table, "round");
    sieve->step = table_column(table, "step");
}

static bool keeps_step(const void *context, const Cell row[])
{
    const StepSieve *sieve = context;
    int64_t number = row[sieve->step].integer;
    return number == UNKNOWN || lot_of(value_max(row[sieve->round].integer, 0), number) < sieve->share ||
           id_map_get(&sieve->slowest, rank_and_round(sieve, row), number) != NONE;
}

typedef struct {
    int64_t minus_wall_ns;
    const Cell *row;
} TimedStep;

static int slowest_first(const void *left, const void *right)
{
    const TimedStep *a = left, *b = right;
    return value_order(a, b) ?: (a->row > b->row) - (a->row < b->row);
}

static void find_slowest(StepSieve *sieve, const Table *steps, int64_t most)
{
    TimedStep *order = memory_new(steps->row_count, sizeof *order);
    int wall = table_column(steps, "wall_ns");
    for (size_t i = 0; i < steps->row_count; i++)
        order[i] = (TimedStep){-value_max(table_row(steps, i)[wall].integer, 0), table_row(steps, i)};
    qsort(order, steps->row_count, sizeof *order, slowest_first);
    use_columns(sieve, steps);
    IdMap counts = {0};
    for (const TimedStep *step = order; step < order + steps->row_count; step++)
        if (++*id_map_at(&counts, step->row[sieve->rank].integer, 0) < most)
            *id_map_at(&sieve->slowest, rank_and_round(sieve, step->row), step->row[sieve->step].integer) = 0;
    id_map_free(&counts);
    free(order);
}

static int64_t most_steps_of_a_rank(const Table *run)
{
    int64_t steps = 0;
    for (size_t row = 0; row < run->row_count; row++)
        steps = value_max(steps, table_cell(run, row, "steps").integer);
    return steps;
}

void thinning_limit_steps(Table *tables[VIEW_COUNT], uint64_t views, int64_t most_steps)
{
    int64_t steps = most_steps_of_a_rank(tables[VIEW_run]);
    if (steps <= most_steps)
        return;
    StepSieve sieve = {.share = (double)most_steps * SAMPLED_PERCENT / 100 / (double)steps};
    if (tables[VIEW_steps])
        find_slowest(&sieve, tables[VIEW_steps], most_steps * SLOWEST_PERCENT / 100);
    for (int view = 0; view < VIEW_COUNT; view++) {
        if (!((views & STEP_VIEWS) >> view & 1) || !tables[view])
            continue;
        use_columns(&sieve, tables[view]);
        table_filter(tables[view], keeps_step, &sieve);
        add_note(
            tables,
            "The run is long, so the tables with rows for each step are thinned to the slowest steps and a "
            "sample of the others. Totals and medians cover all steps.");
    }
    id_map_free(&sieve.slowest);
    if (views & NEEDS(arrivals) && tables[VIEW_arrivals] && tables[VIEW_endings])
        thin_arrivals(tables, sieve.share);
}
