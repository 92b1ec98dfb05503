/* The `communication` table: how long each rank communicates, and how much of that overlaps with
 * computation. */
#include "analysis/tally.h"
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

/* The times of one row's events on one device. With ALL_DEVICES, it has those of every device and of the
 * host. */
typedef struct {
    uint32_t row;
    int64_t device;
    RangeSet host, communication, computation;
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
        *array_push(&activities->list) = (Activity){.row = row, .device = device};
    }
    return *index;
}

static bool host_may_communicate(const Model *model)
{
    for (NameId name = 0; name < names_limit(&model->trace->names); name++)
        if (model_name_is(model, name, NAME_COLLECTIVE))
            return true;
    return model_has(model, EVENT_COMMUNICATION);
}

static void gather_host(Tally *tally, const Model *model, Activities *activities)
{
    if (!host_may_communicate(model))
        return;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        if (!model_communicates(model, event) || event->flags & HOST_CAPTURED ||
            !tally_unites(tally, &model->host[i]))
            continue;
        size_t row = tally_index_of(tally, tally_host(tally, 0, i));
        uint32_t activity = activity_of(activities, row, ALL_DEVICES);
        range_set_add(&activities->list.items[activity].host, event->start_ns, event->end_ns);
    }
}

static void gather_kernels(Tally *tally, const Model *model, Activities *activities)
{
    const Cell *last_row = NULL;
    int64_t last_device = 0;
    uint32_t of_rank = 0, of_device = 0;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->type != EVENT_KERNEL || !tally_unites(tally, node))
            continue;
        const Cell *row = tally_device(tally, 0, i);
        int64_t device = model->trace->streams.items[event->stream].device;
        if (row != last_row || device != last_device) {
            of_rank = activity_of(activities, tally_index_of(tally, row), ALL_DEVICES);
            of_device = activity_of(activities, tally_index_of(tally, row), device);
            last_row = row;
            last_device = device;
        }
        Activity *rank = &activities->list.items[of_rank], *on_device = &activities->list.items[of_device];
        range_set_add(node->communicates ? &rank->communication : &rank->computation, event->start_ns,
                      event->end_ns);
        range_set_add(node->communicates ? &on_device->communication : &on_device->computation,
                      event->start_ns, event->end_ns);
    }
}

/* A rank that never communicates needs only the length of its kernels' union, and no range sets. */
static void measure_computation(Tally *tally, const Model *model)
{
    int64_t reach_ns = UNKNOWN, length_ns = 0;
    bool has_kernels = false;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->type == EVENT_KERNEL && model_chooses(model, node)) {
            Range part = range_common((Range){event->start_ns, event->end_ns}, model->trace->stretch.timed);
            length_ns += range_cover(&reach_ns, part.start_ns, part.end_ns);
            has_kernels = true;
        }
    }
    if (has_kernels)
        tally_at(tally, 0, NOWHERE)[COMPUTATION].integer = length_ns;
}

/* The stretches of a trace divide these times at their cuts. A step's row is all in one stretch. */
static void keep_own_time(const Tally *tally, Activity *activity)
{
    const TraceStretch *stretch = &tally->model->trace->stretch;
    bool is_of_step =
        tally->splits & BY(STEP) && table_cell(tally->table, activity->row, "step").integer != UNKNOWN;
    if (!stretch->is_part || is_of_step)
        return;
    RangeSet own = {0};
    range_set_add(&own, stretch->timed.start_ns, stretch->timed.end_ns);
    range_set_keep(&activity->host, &own);
    range_set_keep(&activity->communication, &own);
    range_set_keep(&activity->computation, &own);
    array_free(&own);
}

static void measure_rank(Cell row[], const Activity *activity)
{
    RangeSet both = range_set_union(&activity->host, &activity->communication);
    row[HOST].integer = range_set_length(&activity->host);
    row[DEVICE].integer = range_set_length(&activity->communication);
    row[COMMUNICATION].integer = range_set_length(&both);
    row[COMPUTATION].integer = range_set_length(&activity->computation);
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
    /* A report has a row for every rank, even an empty one. A comparison has no row if its steps have no
     * kernel and no collective. */
    if (!(tally->splits & BY(STEP)) && !(tally->work && model->steps.count > 0))
        tally_at(tally, 0, NOWHERE);
    Activities activities = {0};
    gather_host(tally, model, &activities);
    if (activities.list.count > 0 || model->kernels_communicate || tally->splits & BY(STEP))
        gather_kernels(tally, model, &activities);
    else
        measure_computation(tally, model);
    ARRAY_FOR_EACH (activity, &activities.list) {
        keep_own_time(tally, activity);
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
    .brief_rows = 4,
    .nonzero_columns = {"host_ns", "device_ns"},
    .collect = collect,
};
