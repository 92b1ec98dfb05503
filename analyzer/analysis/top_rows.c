/* The names are split into slices, and each slice is collected in its own pass and cut to its top rows. A
 * slice has one name for every 32 events. So its rows take a few bytes for each event, and the passes cost a
 * constant time for each name. */
#include "analysis/top_rows.h"

#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "table/order.h"

#include <stdlib.h>

enum {
    LEAST_SLICE_NAMES = 4096,
    EVENTS_PER_SLICE_NAME = 32
};

/* Only these views skip the names outside a slice, with tally_in_slice(). A view that another one reads must
 * keep all its rows. */
static bool can_be_sliced(ViewId id)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        if (view_get(view)->needs >> id & 1)
            return false;
    return id == VIEW_kernels || id == VIEW_operators || id == VIEW_ranges;
}

static void keep_top(ViewId id, Table *table, size_t most_rows)
{
    const View *view = view_get(id);
    int columns[COUNT_OF(view->order)];
    size_t count = 0;
    for (; count < COUNT_OF(columns) && view->order[count]; count++)
        columns[count] = table_column(table, view->order[count]);
    table_sort(table, columns, count, most_rows);
}

Table *view_collect_top(ViewId id, RankAnalysis *analysis, unsigned splits, size_t most_rows)
{
    const Trace *trace = analysis->model->trace;
    size_t names = names_limit(&trace->names);
    size_t width =
        value_max((trace->host.count + trace->device.count) / EVENTS_PER_SLICE_NAME, LEAST_SLICE_NAMES);
    if (most_rows == 0 || most_rows >= width || names <= width || !can_be_sliced(id))
        return view_collect_from(id, analysis, splits);

    Table *top = view_new_table(id, splits);
    for (size_t first = 0; first < names; first += width) {
        Table *part =
            view_collect_slice(id, analysis, splits, (NameSlice){first, value_min(width, names - first)});
        keep_top(id, part, most_rows);
        top->rows_cut += part->rows_cut;
        table_merge(&top, part);
    }
    return top;
}
