/* The `ranges` table: the user's own ranges. A report puts a range that is named like a copy in `copies`
 * instead. */
#include "analysis/inclusive.h"
#include "analysis/work.h"

enum {
    WORK_CPU = INCLUSIVE_COLUMN_COUNT,
    WORK_DEVICE
};

static const Column columns[] = {
    INCLUSIVE_COLUMNS(SHOW_IF_ROOM),
    [WORK_CPU] = {"work_cpu_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER},
    [WORK_DEVICE] = {"work_device_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER},
};

/* A range's work is its time without the waiting in it; see work.h. */
static void add_work(Tally *tally, Cell row[], uint32_t range)
{
    const HostEvent *event = &tally->model->trace->host.items[range];
    const HostWork *work = &tally->work[range];
    bool is_outermost = !(tally->model->host[range].flags & NODE_REPEATED);
    cell_add(&row[WORK_CPU], is_outermost * value_max(event->end_ns - event->start_ns - work->waiting_ns, 0));
    if (tally->model->device_timed)
        cell_add(&row[WORK_DEVICE], is_outermost * work->device_work_ns);
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_RANGE))
        return;
    tally_use_names(tally);
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (!tally_in_slice(tally, event->name) || event->type != EVENT_RANGE)
            continue;
        /* `diff` and `gate` have no table of copies, so they take every range. */
        if (tally->work && model_counts(model, node))
            add_work(tally, inclusive_add(tally, i), i);
        else if (!tally->work && !model_name_is(model, event->name, NAME_COPY))
            inclusive_add(tally, i);
    }
}

const View ranges_view = {
    .title = "Ranges",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"device_ns", "cpu_ns"},
    INCLUSIVE_ORDERS,
    .brief_rows = 4,
    .adds_over_steps = true,
    .collect = collect,
    .derive = inclusive_derive,
};
