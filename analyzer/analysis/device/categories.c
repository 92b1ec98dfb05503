/* The `categories` table: the kernels' time by their kind of work. */
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    CATEGORY,
    CALLS,
    TOTAL,
    KERNEL_SHARE,
    SHARE,
    TIMED_CALLS,
    SHARED,
    COMMUNICATES,
    MATTERS
};

static const Column columns[] = {
    [CATEGORY] = {"category", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [KERNEL_SHARE] = {"share_of_kernel_time", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_IN_DATA},
    [TIMED_CALLS] = {"timed_calls", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [COMMUNICATES] = {"communicates", CELL_FLAG, MERGE_COMPARED, SHOW_NEVER},
    [MATTERS] = {"matters", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
};

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    (void)model;
    keys[CATEGORY].text = work_category_names[id];
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, WORK_CATEGORY_COUNT);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->type != EVENT_KERNEL || !model_counts(model, node))
            continue;
        Cell *row = tally_device(tally, node->category, i);
        row[CALLS].integer++;
        row[COMMUNICATES].integer = node->communicates;
        if (event->flags & DEVICE_UNTIMED)
            continue;
        row[TIMED_CALLS].integer++;
        cell_add_length(&row[TOTAL], event->end_ns - event->start_ns);
        if (counts_in_share(model, node->step))
            cell_add_length(&row[SHARED], event->end_ns - event->start_ns);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    if (row[TIMED_CALLS].integer == 0)
        row[TOTAL].integer = row[SHARED].integer = UNKNOWN;
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
}

/* The default report leaves out a category with under 1% of the kernels' time, or with all of it. */
static void derive_from_all_rows(Table *table)
{
    int64_t *all_ns = memory_new(table->row_count, sizeof *all_ns);
    for (size_t i = 0; i < table->row_count; i++)
        all_ns[i] = value_max(view_own_cells(VIEW_categories, table, i)[TOTAL].integer, 0);
    view_sum_within(VIEW_categories, table, BY(RANK) | BY_HOST_AND_DEVICE, all_ns);
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = view_own_cells(VIEW_categories, table, i);
        row[KERNEL_SHARE] = share_of(row[TOTAL], all_ns[i]);
        row[MATTERS].integer = row[KERNEL_SHARE].real >= 0.01 && row[KERNEL_SHARE].real < 1;
    }
    free(all_ns);
}

const View categories_view = {
    .title = "Kernel time by category",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE,
    .order = {"total_ns", "calls"},
    .gpu_order = {"total_ns"},
    .layout = LAYOUT_SHARES,
    .brief_rows = WORK_CATEGORY_COUNT,
    .nonzero_columns = {"matters"},
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
    .derive_from_all_rows = derive_from_all_rows,
};
