#include "pipeline/joined.h"

#include "analysis/findings/candidates.h"
#include "analysis/graph/idle.h"
#include "analysis/thinning.h"

#include <stdlib.h>

enum {
    STRETCHES_BETWEEN_THINNINGS = 8,
    MOST_JOINED_STEPS = 10000,
    MOST_JOINED_COLLECTIVES = 1 << 15
};

/* A stretch without steps is analyzed like a run without any: shares and findings are of all its time. In a
 * run with steps, they are only of those. */
static void leave_out_of_steps(Table *tables[VIEW_COUNT])
{
    for (int view = 0; view < VIEW_COUNT; view++) {
        Table *table = tables[view];
        if (table && view_get(view)->needs_steps)
            table_arrange(table, NULL, 0);
        for (int column = 0; table && column < table->column_count; column++)
            for (size_t row = 0; column_is_part_of_share(&table->columns[column]) && row < table->row_count;
                 row++)
                table_row(table, row)[column].integer = value_min(table_row(table, row)[column].integer, 0);
    }
    if (tables[VIEW_candidates])
        candidates_forget_window(tables[VIEW_candidates]);
}

static void thin(Table *tables[VIEW_COUNT], const TableRequest *request)
{
    thinning_limit_arrivals(tables, MOST_JOINED_COLLECTIVES);
    thinning_limit_steps(
        tables, (STEP_VIEWS & ~request->unthinned_views) | (request->most_steps ? NEEDS(arrivals) : 0),
        request->most_steps ?: MOST_JOINED_STEPS);
}

void rank_result_join(RankResult **whole, RankResult *later, const TableRequest *request)
{
    RankResult *earlier = *whole;
    if (!earlier) {
        *whole = later;
        return;
    }
    if (earlier->has_steps != later->has_steps)
        leave_out_of_steps(earlier->has_steps ? later->summary.tables : earlier->summary.tables);
    earlier->has_steps |= later->has_steps;
    for (int view = 0; view < VIEW_COUNT; view++) {
        if (later->summary.tables[view])
            view_join(view, &earlier->summary.tables[view], later->summary.tables[view]);
        later->summary.tables[view] = NULL;
    }
    if (later->measured)
        measures_join(earlier->measured, later->measured);
    summary_free(&later->summary);
    free(later);
    if (++earlier->stretches % STRETCHES_BETWEEN_THINNINGS == 0)
        thin(earlier->summary.tables, request);
}

void rank_result_finish(RankResult *whole, const TableRequest *request)
{
    Summary *summary = &whole->summary;
    thin(summary->tables, request);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (summary->tables[view] && view_get(view)->finish_stretches)
            view_get(view)->finish_stretches(view, summary->tables[view]);
    if (summary->tables[VIEW_idle] && summary->tables[VIEW_idle_blame])
        idle_name_most_blamed(summary->tables[VIEW_idle], summary->tables[VIEW_idle_blame]);
    if (whole->measured)
        summary->measures = measures_of_stretches(whole->measured, &summary->breakdown);
}
