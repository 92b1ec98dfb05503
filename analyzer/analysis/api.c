/* The `api` table: the calls of the CUDA runtime and driver, by name. */
#include "analysis/tally.h"

enum {
    NAME,
    CALLS,
    TOTAL,
    SHARE,
    AVG,
    LEAST,
    MOST,
    ERRORS,
    CAPTURED,
    SHARED,
    CALL_KIND,
    LAUNCHES,
    SYNCHRONIZATIONS,
};

static const Column columns[] = {
    [NAME] = {"name", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [AVG] = {"avg_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [LEAST] = {"min_ns", CELL_TIME, MERGE_MIN, SHOW_IN_DATA},
    [MOST] = {"max_ns", CELL_TIME, MERGE_MAX, SHOW_IF_ROOM},
    [ERRORS] = {"errors", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    [CAPTURED] = {"captured", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [CALL_KIND] = {"call_kind", CELL_ID, MERGE_COMPARED, SHOW_NEVER},
    [LAUNCHES] = {"launches", CELL_COUNT, MERGE_COMPARED, SHOW_NEVER},
    [SYNCHRONIZATIONS] = {"synchronizations", CELL_COUNT, MERGE_COMPARED, SHOW_NEVER},
};

/* Counts launches and synchronizations. It skips a driver call inside a runtime call, which would count
 * the same thing twice, and a captured call, which does not run. */
static void count_kind(const Model *model, Cell row[], const HostEvent *event, const HostNode *node)
{
    CallKind kind = model_call_kind(model, event);
    row[CALL_KIND].integer = kind;
    if (event->flags & HOST_CAPTURED ||
        (node->parent != NONE && model->trace->host.items[node->parent].type == EVENT_RUNTIME))
        return;
    cell_add(&row[LAUNCHES], call_kind_launches(kind));
    cell_add(&row[SYNCHRONIZATIONS], call_kind_synchronizes(kind));
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_RUNTIME))
        return;
    tally_use_names(tally);
    bool is_compared = tally->work;
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (event->type != EVENT_RUNTIME || !model_counts(model, node))
            continue;
        Cell *row = tally_host(tally, event->name, i);
        row[CALLS].integer++;
        if (is_compared)
            count_kind(model, row, event, node);
        if (event->flags) {
            row[ERRORS].integer += (event->flags & HOST_FAILED) != 0;
            row[CAPTURED].integer += (event->flags & HOST_CAPTURED) != 0;
        }
        if (node->flags & NODE_REPEATED)
            continue;
        int64_t time_ns = event->end_ns - event->start_ns;
        cell_add_length(&row[TOTAL], time_ns);
        cell_bound_length(&row[LEAST], &row[MOST], time_ns);
        if (counts_in_share(model, node->step))
            cell_add_length(&row[SHARED], time_ns);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
    row[AVG] = cell_average(row[TOTAL], row[CALLS].integer);
}

const View api_view = {
    .title = "CUDA calls",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"total_ns"},
    .cpu_order = {"total_ns", "avg_ns", "max_ns", "min_ns"},
    .brief_rows = 3,
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
};
