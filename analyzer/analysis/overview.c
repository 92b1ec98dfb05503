/* The `overview` table. For each type of event it has the count, the sum of the durations, and the length
 * of their union. */
#include "analysis/tally.h"
#include "model/range_set.h"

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
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        if (!model_selects(model, model->host[i].step))
            continue;
        Cell *row = tally_host(tally, event->type, i);
        row[CALLS].integer++;
        cell_add(&row[TOTAL], event->end_ns - event->start_ns);
        cell_add(&row[BUSY], range_cover(&row[REACH].integer, event->start_ns, event->end_ns));
    }
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        if (!model_selects(model, model->device[i].step))
            continue;
        Cell *row = tally_device(tally, (uint64_t)event->stream * EVENT_TYPE_COUNT + event->type, i);
        row[CALLS].integer++;
        tally_add_device_time(tally, &row[TOTAL], event->end_ns - event->start_ns);
        tally_add_device_time(tally, &row[BUSY],
                              range_cover(&row[REACH].integer, event->start_ns, event->end_ns));
    }
}

const View overview_view = {
    .title = "Overview",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE,
    .cpu_order = {"total_ns"},
    .collect = collect,
};
