/* How long each rank communicates, and how much of that computation hides. */
#include "analysis/tally.h"
#include "model/meanings.h"
#include "model/name_test.h"
#include "model/range_set.h"

enum {
    RANK,
    HOST,
    DEVICE,
    COMMUNICATION,
    COMPUTATION,
    OVERLAP,
    DEVICE_OVERLAP,
    EXPOSED
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [HOST] = {"host_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [COMMUNICATION] = {"communication_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [COMPUTATION] = {"computation_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [OVERLAP] = {"overlap_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [DEVICE_OVERLAP] = {"device_overlap_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [EXPOSED] = {"exposed_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

/* The events of one row: those of one device, or with ALL_DEVICES those of them all and of the host. */
typedef struct {
    uint32_t row;
    int64_t device;
    RangeSet host, communication;
    RangeSet computation; /* kept only if something communicates */
    int64_t computation_ns, computation_reach_ns;
} Activity;

#define ALL_DEVICES UNKNOWN

typedef struct {
    ARRAY(Activity) list;
    IdMap index;
} Activities;

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    (void)id;
    keys[RANK].integer = model->trace->rank;
}

static uint32_t activity_of(Activities *activities, uint32_t row, int64_t device)
{
    uint32_t *index = id_map_at(&activities->index, row, device);
    if (*index >= activities->list.count) {
        *index = activities->list.count;
        *array_push(&activities->list) =
            (Activity){.row = row, .device = device, .computation_reach_ns = UNKNOWN};
    }
    return *index;
}

static void gather_host(Tally *tally, const Model *model, Activities *activities)
{
    if (!model_has(model, EVENT_COMMUNICATION) && !model_has(model, EVENT_OPERATOR))
        return;
    NameTest is_collective = name_test_new(&model->trace->names, name_is_communication_operator);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        bool communicates = event->type == EVENT_COMMUNICATION ||
                            (event->type == EVENT_OPERATOR && name_test(&is_collective, event->name));
        if (!communicates || event->flags & HOST_CAPTURED || !model_selects(model, model->host[i].step))
            continue;
        size_t row = tally_index_of(tally, tally_host(tally, 0, i));
        uint32_t activity = activity_of(activities, row, ALL_DEVICES);
        range_set_add(&activities->list.items[activity].host, event->start_ns, event->end_ns);
    }
    name_test_free(&is_collective);
}

static bool any_kernel_communicates(const Model *model)
{
    for (size_t i = 0; i < model->trace->device.count; i++)
        if (model->device[i].communicates)
            return true;
    return false;
}

static void add_kernel(Activity *activity, const DeviceEvent *event, bool communicates, bool may_overlap)
{
    if (!communicates)
        activity->computation_ns +=
            range_cover(&activity->computation_reach_ns, event->start_ns, event->end_ns);
    if (communicates || may_overlap)
        range_set_add(communicates ? &activity->communication : &activity->computation, event->start_ns,
                      event->end_ns);
}

static void gather_kernels(Tally *tally, const Model *model, Activities *activities)
{
    bool may_overlap = activities->list.count > 0 || any_kernel_communicates(model);
    const Cell *last_row = NULL;
    int64_t last_device = 0;
    uint32_t of_rank = 0, of_device = 0;
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        if (event->type != EVENT_KERNEL || !model_selects(model, model->device[i].step))
            continue;
        const Cell *row = tally_device(tally, 0, i);
        int64_t device = model->trace->streams.items[event->stream].device;
        if (row != last_row || device != last_device) {
            of_rank = activity_of(activities, tally_index_of(tally, row), ALL_DEVICES);
            of_device = activity_of(activities, tally_index_of(tally, row), device);
            last_row = row;
            last_device = device;
        }
        add_kernel(&activities->list.items[of_rank], event, model->device[i].communicates, may_overlap);
        add_kernel(&activities->list.items[of_device], event, model->device[i].communicates, may_overlap);
    }
}

static void measure_rank(Cell row[], const Activity *activity)
{
    RangeSet both = range_set_union(&activity->host, &activity->communication);
    row[HOST].integer = range_set_length(&activity->host);
    row[DEVICE].integer = range_set_length(&activity->communication);
    row[COMMUNICATION].integer = range_set_length(&both);
    row[COMPUTATION].integer = activity->computation_ns;
    row[OVERLAP].integer = range_set_overlap(&both, &activity->computation);
    array_free(&both);
}

static void measure_device(Cell row[], const Activity *activity)
{
    RangeSet exposed = range_set_difference(&activity->communication, &activity->computation);
    cell_add(&row[EXPOSED], range_set_length(&exposed));
    cell_add(&row[DEVICE_OVERLAP], range_set_length(&activity->communication) - range_set_length(&exposed));
    array_free(&exposed);
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, 1);
    if (!(tally->splits & BY(STEP)))
        tally_at(tally, 0, NOWHERE);
    Activities activities = {0};
    gather_host(tally, model, &activities);
    gather_kernels(tally, model, &activities);
    ARRAY_FOR_EACH (activity, &activities.list) {
        if (activity->device == ALL_DEVICES)
            measure_rank(tally_row(tally, activity->row), activity);
        else
            measure_device(tally_row(tally, activity->row), activity);
        array_free(&activity->host);
        array_free(&activity->communication);
        array_free(&activity->computation);
    }
    array_free(&activities.list);
    id_map_free(&activities.index);
    for (size_t row = 0; !model->device_timed && row < tally->table->row_count; row++)
        for (int column = DEVICE; column <= EXPOSED; column++)
            tally_row(tally, row)[column].integer = UNKNOWN;
}

const View communication_view = {
    .title = "Communication",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .cpu_order = {"host_ns"},
    .gpu_order = {"device_ns"},
    .brief_rows = 8,
    .matters = {"host_ns", "device_ns"},
    .collect = collect,
};
