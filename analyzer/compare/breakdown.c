#include "compare/breakdown.h"

#include "compare/statistics.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_BREAKDOWN_ROWS = 20000
};

#define FIGURES_AFTER(warmup)                                                                                \
    {"calls_" #warmup, CELL_REAL, MERGE_MAX, SHOW_ALWAYS},                                                   \
        {"own_" #warmup, CELL_REAL, MERGE_MAX, SHOW_ALWAYS},                                                 \
    {                                                                                                        \
        "exposed_" #warmup, CELL_REAL, MERGE_MAX, SHOW_ALWAYS                                                \
    }

Table *breakdown_new_table(void)
{
    static const Column columns[BREAKDOWN_COLUMN_COUNT] = {
        {"phase", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
        {"scope", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
        {"operator", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
        {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
        {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
        {"per_step", CELL_FLAG, MERGE_KEY, SHOW_ALWAYS},
        {"rank", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
        {"category", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
        {"source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
        {"shape", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
        {"size", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
        FIGURES_AFTER(0),
        FIGURES_AFTER(1),
        FIGURES_AFTER(2),
        FIGURES_AFTER(3),
        FIGURES_AFTER(4),
        FIGURES_AFTER(long),
    };
    return table_new("breakdown", columns, COUNT_OF(columns));
}

/* Warm-ups come from the longest to the shortest. The description is taken from the first that has the part,
 * so that it is of the steady state. */
static void describe(Table *breakdown, Cell row[], const Cell part[])
{
    row[BREAKDOWN_CATEGORY].text = table_text(breakdown, part[STEP_PART_CATEGORY].text);
    row[BREAKDOWN_SOURCE].text = table_text(breakdown, part[STEP_PART_SOURCE].text);
    row[BREAKDOWN_SHAPE].text = table_text(breakdown, part[STEP_PART_SHAPE].text);
}

void breakdown_add_warmup(Table *breakdown, int64_t rank, bool per_step, const Table *parts, int warmup,
                          int64_t steps)
{
    for (size_t i = 0; i < parts->row_count; i++) {
        const Cell *part = table_row(parts, i);
        Cell keys[BREAKDOWN_PER_STEP + 1] = {[BREAKDOWN_PER_STEP].integer = per_step};
        memcpy(keys, part, STEP_PART_KEY_COUNT * sizeof *keys);
        size_t known = breakdown->row_count, index = table_find_or_add(breakdown, keys);
        Cell *row = table_row(breakdown, index);
        if (index == known)
            describe(breakdown, row, part);
        if (part[STEP_PART_SIZE].integer > 0 && (index == known || warmup >= DEFAULT_WARMUP_STEPS))
            row[BREAKDOWN_SIZE] = cell_average(part[STEP_PART_SIZE], part[STEP_PART_CALLS].integer);
        row[BREAKDOWN_RANK].integer = rank;
        Cell *figures = row + BREAKDOWN_FIGURES + (ptrdiff_t)warmup * FIGURE_COUNT;
        figures[FIGURE_CALLS].real = round(1e4 * (double)part[STEP_PART_CALLS].integer / (double)steps) / 1e4;
        figures[FIGURE_OWN_NS].real = round((double)part[STEP_PART_OWN].integer / (double)steps);
        figures[FIGURE_EXPOSED_NS].real = round((double)part[STEP_PART_EXPOSED].integer / (double)steps);
    }
}

/* A summary's file may hold any number, so it is limited to what a time can be. */
double breakdown_figure(const Cell row[], int warmup, PartFigure figure)
{
    double value = row[BREAKDOWN_FIGURES + warmup * FIGURE_COUNT + figure].real;
    return isnan(value) ? 0 : fmax(fmin(value, TIME_LIMIT_NS), -TIME_LIMIT_NS);
}

static double largest_time_in(const Cell row[])
{
    double largest_ns = 0;
    for (int warmup = 0; warmup < WARMUP_COUNT; warmup++)
        largest_ns = fmax(largest_ns, fabs(breakdown_figure(row, warmup, FIGURE_OWN_NS)));
    return largest_ns;
}

static void add_to_small_parts(Table *breakdown, const Cell small[])
{
    Cell keys[BREAKDOWN_PER_STEP + 1] = {[STEP_PART_PHASE] = small[STEP_PART_PHASE],
                                         [STEP_PART_OPERATOR].text = "(many small parts)",
                                         [STEP_PART_KIND] = small[STEP_PART_KIND],
                                         [BREAKDOWN_PER_STEP] = small[BREAKDOWN_PER_STEP]};
    Cell *sum = table_row(breakdown, table_find_or_add(breakdown, keys));
    sum[BREAKDOWN_RANK] = small[BREAKDOWN_RANK];
    for (int column = BREAKDOWN_FIGURES; column < BREAKDOWN_COLUMN_COUNT; column++)
        if (!isnan(small[column].real))
            sum[column].real = small[column].real + (isnan(sum[column].real) ? 0 : sum[column].real);
}

void breakdown_limit_rows(Table **breakdown)
{
    Table *all = *breakdown;
    if (all->row_count <= MOST_BREAKDOWN_ROWS)
        return;
    double *times = memory_new(all->row_count, sizeof *times);
    for (size_t i = 0; i < all->row_count; i++)
        times[i] = largest_time_in(table_row(all, i));
    reals_sort(times, all->row_count);
    double small_ns = times[all->row_count - MOST_BREAKDOWN_ROWS];
    free(times);
    *breakdown = breakdown_new_table();
    for (size_t i = 0; i < all->row_count; i++) {
        if (largest_time_in(table_row(all, i)) > small_ns)
            table_merge_row(*breakdown, table_row(all, i));
        else
            add_to_small_parts(*breakdown, table_row(all, i));
    }
    table_free(all);
}

/* A rank with steps comes before any that has none. */
typedef struct {
    bool has_steps;
    double own_ns; /* its step, without its waiting for other ranks */
} RankPace;

static RankPace pace_of(const Table *breakdown)
{
    RankPace pace = {0};
    int warmup = 0;
    for (size_t i = 0; i < breakdown->row_count; i++) {
        const Cell *row = table_row(breakdown, i);
        pace.has_steps |= row[BREAKDOWN_PER_STEP].integer == 1;
        if (breakdown_figure(row, DEFAULT_WARMUP_STEPS, FIGURE_OWN_NS) > 0)
            warmup = DEFAULT_WARMUP_STEPS;
    }
    for (size_t i = 0; i < breakdown->row_count; i++) {
        const Cell *row = table_row(breakdown, i);
        StepPartKind kind = cell_choice(row[STEP_PART_KIND], step_part_kind_names, STEP_PART_KIND_COUNT);
        if (row[BREAKDOWN_PER_STEP].integer == pace.has_steps && kind != STEP_PART_COLLECTIVE &&
            kind != STEP_PART_PEERS)
            pace.own_ns += breakdown_figure(row, warmup, FIGURE_EXPOSED_NS);
    }
    return pace;
}

static bool sets_pace(const Table *challenger, const Table *holder)
{
    RankPace new_pace = pace_of(challenger), old_pace = pace_of(holder);
    return new_pace.has_steps != old_pace.has_steps ? new_pace.has_steps : new_pace.own_ns > old_pace.own_ns;
}

void breakdown_merge_ranks(Table **whole, Table *rank)
{
    bool replaces = !*whole || (rank && sets_pace(rank, *whole));
    table_free(replaces ? *whole : rank);
    if (replaces)
        *whole = rank;
}
