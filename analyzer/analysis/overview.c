/* The `overview` table. For each type of event it has the count, the sum of the durations, and the length
 * of their union. */
#include "analysis/tally.h"
#include "model/range_set.h"
#include "table/joins.h"

enum {
    RANK,
    POSITION,
    TYPE,
    DEVICE,
    CALLS,
    TOTAL,
    BUSY,
    REACH
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [POSITION] = {"position", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [TYPE] = {"type", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [BUSY] = {"busy_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [REACH] = {"reach", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
};

/* An id holds the event's type. For a device event it holds the stream too. */
static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    EventType type = id % EVENT_TYPE_COUNT;
    keys[RANK].integer = model->trace->rank;
    keys[POSITION].integer = type;
    keys[TYPE].text = event_type_name(type);
    keys[DEVICE].integer =
        type < EVENT_KERNEL ? UNKNOWN : model->trace->streams.items[id / EVENT_TYPE_COUNT].device;
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    tally_use_ids(tally, keys_of, (trace->streams.count + 1) * EVENT_TYPE_COUNT);
    MODEL_FOR_EACH (i, event, node, model, host) {
        bool counts = model_counts(model, node), is_cut = node->flags & NODE_IS_CUT && model->whole_run;
        if (!is_cut && !tally_unites(tally, node))
            continue;
        Cell *row = tally_host(tally, event->type, i);
        Range time = {event->start_ns, event->end_ns}, part = is_cut ? range_common(time, model->own) : time;
        int64_t new_ns = range_cover(&row[REACH].integer, part.start_ns, part.end_ns);
        row[CALLS].integer += counts;
        cell_add(&row[TOTAL], model_counted_ns(model, i));
        cell_add(&row[BUSY], counts || is_cut ? new_ns : 0);
    }
    MODEL_FOR_EACH (i, event, node, model, device) {
        bool counts = model_counts(model, node);
        if (!tally_unites(tally, node))
            continue;
        Cell *row = tally_device(tally, (uint64_t)event->stream * EVENT_TYPE_COUNT + event->type, i);
        int64_t new_ns = range_cover(&row[REACH].integer, event->start_ns, event->end_ns);
        row[CALLS].integer += counts;
        tally_add_device_time(tally, &row[TOTAL], counts ? event->end_ns - event->start_ns : 0);
        tally_add_device_time(tally, &row[BUSY], counts ? new_ns : 0);
    }
}

static bool has_events(const void *context, const Cell row[])
{
    const Cell *own = row + *(const int *)context;
    return own[CALLS].integer > 0 || own[TOTAL].integer > 0;
}

/* A stretch also has rows for its neighbours' work, of which it may not know the thread. */
static void finish_stretches(ViewId id, Table *table)
{
    (void)id;
    table_filter(table, has_events, &(int){table->column_count - (int)COUNT_OF(columns)});
}

const View overview_view = {
    .title = "Overview",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE,
    .cpu_order = {"total_ns"},
    .finish_stretches = finish_stretches,
    .collect = collect,
};
