#include "analysis/ranks/arrivals.h"

#include "analysis/graph/idle_causes.h"
#include "analysis/ranks/collective_list.h"
#include "analysis/tally.h"
#include "base/hash.h"
#include "model/recorded_time.h"
#include "table/joins.h"

#include <stdio.h>
#include <stdlib.h>

static const Column columns[] = {
    [ARRIVAL_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_COMMUNICATOR] = {"communicator", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_ROUND] = {"round", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_STEP] = {"step", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_POSITION] = {"position", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_OPERATION] = {"operation", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_START] = {"start_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_END] = {"end_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_BYTES] = {"bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_GROUP_SIZE] = {"group_size", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_MEMBERS] = {"members", CELL_ID, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_ID] = {"id", CELL_ID, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_EXPOSED] = {"exposed_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_SHARES_KERNEL] = {"shares_kernel", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_IS_MPI] = {"is_mpi", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_CYCLE_START] = {"cycle_start_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_MADE] = {"made_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_WAIT] = {"wait_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_EVIDENCE] = {"end_evidence", CELL_ID, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [ARRIVAL_MEMBER_LIST] = {"member_list", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
};

enum {
    LEAST_TIMEOUT_NS = 1000000000
};

typedef struct {
    Tally *tally;
    IdMap positions; /* (series and round, step number) -> the last position */
    IdMap series;    /* (communicator, device and kind of call) -> a small id */
    IdMap ids;       /* (series, collective's id) -> 0, once that id has been used */
    IdMap counts;    /* series -> how many of its collectives there were so far, less 1 */
    const CollectiveList *list;
    IdMap last_timed;    /* (communicator, device) -> the last collective that ran on a GPU and has times */
    int64_t progress_ns; /* the end of the last of those */
} Writer;

/* A send pairs with one receive, so each sender and receiver get a communicator of their own, such as
 * "0 1>2". */
static const char *communicator_of(Tally *tally, Collective *collective)
{
    const char *name = model_name(tally->model, collective->communicator);
    bool sends = collective->operation == OPERATION_SEND;
    if ((!sends && collective->operation != OPERATION_RECV) || collective->peer < 0 ||
        collective->group_rank < 0)
        return table_text(tally->table, name);
    char *pair =
        memory_format("%s%s%d>%d", name, *name ? " " : "", sends ? collective->group_rank : collective->peer,
                      sends ? collective->peer : collective->group_rank);
    name = table_text(tally->table, pair);
    free(pair);
    collective->group_size = 2;
    /* Each rank numbers its own sends and receives, so the two ends have different numbers. */
    collective->id = UNKNOWN;
    return name;
}

/* Sends and receives are counted apart from collectives, because not all members of a group make them. */
static uint32_t series_of(Writer *writer, const char *communicator, const Collective *collective)
{
    uint32_t *series =
        id_map_at(&writer->series, (uintptr_t)communicator,
                  (uint64_t)collective->device << 1 | operation_is_point_to_point(collective->operation));
    return *series = value_min(*series, writer->series.count);
}

/* Collectives that PyTorch launches together have one number. The first keeps it. */
static int64_t unique_id(Writer *writer, uint32_t series, int64_t id)
{
    if (id == UNKNOWN)
        return id;
    uint32_t *used = id_map_at(&writer->ids, series, id);
    id = *used == NONE ? id : UNKNOWN;
    *used = 0;
    return id;
}

static int64_t members_hash(const Model *model, NameId members)
{
    if (members == NO_NAME)
        return UNKNOWN;
    return (uint32_t)hash_bytes(model_name(model, members), names_length(&model->trace->names, members));
}

/* The ranks' steps need not agree: each infers its loop alone, and a step that hangs is never recorded. In a
 * recording of the whole run, a collective's place among all of its series identifies it. In any other trace,
 * position_shifts.h lines the ranks up. */
static bool has_all_collectives(const Model *model)
{
    const Trace *trace = model->trace;
    return trace->run.is_native && !trace->run.began_late && trace->pauses.count == 0 &&
           (!trace->stretch.is_part || (trace->stretch.is_all_read && model->whole_run &&
                                        trace->stretch.wanted.start_ns == -TIME_LIMIT_NS)) &&
           !trace->health[HEALTH_DROPPED_EVENTS];
}

static void identify(Writer *writer, uint32_t series, Collective *collective)
{
    const Model *model = writer->tally->model;
    uint32_t count = ++*id_map_at(&writer->counts, series, 0);
    bool has_partners = operation_is_point_to_point(collective->operation)
                            ? collective->peer >= 0
                            : collective->communicator != NO_NAME;
    if (collective->id != UNKNOWN)
        return;
    if (has_all_collectives(model) && has_partners)
        collective->id = count;
    else if (model->step_source == STEPS_FROM_LOOP)
        collective->step = NONE;
}

static bool is_on_host(const Model *model, const Collective *collective)
{
    return collective->event != NONE &&
           model_name_is(model, model->trace->host.items[collective->event].name, NAME_HOST_COLLECTIVE);
}

static void find_progress(Writer *writer)
{
    ARRAY_FOR_EACH (collective, writer->list) {
        if (collective->end_ns == UNKNOWN || is_on_host(writer->tally->model, collective))
            continue;
        *id_map_at(&writer->last_timed, collective->communicator, collective->device) =
            collective - writer->list->items;
        writer->progress_ns = value_max(writer->progress_ns, collective->end_ns);
    }
}

/* The collectives of a communicator run in order, so one has finished if a later one has. */
static int64_t wait_of(const Writer *writer, const Collective *collective)
{
    const Model *model = writer->tally->model;
    if (collective->end_ns != UNKNOWN)
        return collective->end_ns - collective->start_ns;
    int64_t since_ns = collective->made_ns;
    if (!is_on_host(model, collective)) {
        uint32_t last = id_map_get(&writer->last_timed, collective->communicator, collective->device);
        if (last != NONE && last > collective - writer->list->items)
            return 0;
        since_ns = value_max(since_ns, writer->progress_ns);
    }
    return value_max(value_add(value_max(model->trace->run.alive_ns, model->end_ns), -since_ns), 1);
}

static const char *member_list_of(Tally *tally, const Collective *collective)
{
    const Model *model = tally->model;
    if (!operation_is_point_to_point(collective->operation))
        return tally_name_cell(tally, collective->members).text;
    if (collective->event == NONE ||
        trace_detail_of(model->trace, &model->trace->host.items[collective->event]).collective == NO_NAME)
        return NULL;
    char pair[sizeof "[-2147483648, -2147483648]"];
    snprintf(pair, sizeof pair, "[%d, %d]", collective->group_rank, collective->peer);
    return table_text(tally->table, pair);
}

/* Gloo ends a collective with an exception at its timeout, and at once if a member has exited. */
static bool may_have_failed(const Writer *writer, const Collective *collective)
{
    const Model *model = writer->tally->model;
    bool is_last = collective + 1 == writer->list->items + writer->list->count;
    return collective->end_ns == UNKNOWN || collective->end_ns - collective->start_ns >= LEAST_TIMEOUT_NS ||
           (is_last && model->trace->run.uncaught == UNCAUGHT_OTHER && is_on_host(model, collective));
}

static void describe_wait(Writer *writer, const Collective *collective, Cell row[])
{
    const Model *model = writer->tally->model;
    if (!model->trace->run.is_native || !may_have_failed(writer, collective))
        return;
    bool is_timed = model->trace->run.timing == DEVICE_TIMING_CUPTI &&
                    !model->trace->health[HEALTH_CUPTI_FAILURES] &&
                    !model->trace->health[HEALTH_CUPTI_HANDOVERS];
    row[ARRIVAL_MADE].integer = collective->made_ns;
    row[ARRIVAL_WAIT].integer = wait_of(writer, collective);
    row[ARRIVAL_EVIDENCE].integer = is_on_host(model, collective)        ? END_NOT_RETURNED
                                    : is_timed && collective->has_kernel ? END_NOT_REACHED
                                    : is_timed                           ? END_NOT_DELIVERED
                                                                         : END_NOT_RECORDED;
    row[ARRIVAL_SOURCE] = tally_name_cell(writer->tally, blamed_source(model, collective->event));
    row[ARRIVAL_MEMBER_LIST].text = member_list_of(writer->tally, collective);
}

static void add_row(Writer *writer, Collective *collective)
{
    const Model *model = writer->tally->model;
    const char *communicator = communicator_of(writer->tally, collective);
    uint32_t series = series_of(writer, communicator, collective);
    bool is_selected = model_counts_time(model, collective->step, collective->made_ns);
    bool is_background = collective->event != NONE &&
                         trace_is_background(model->trace, &model->trace->host.items[collective->event]);
    if (is_background || (!is_selected && model->trace->stretch.is_part))
        return;
    identify(writer, series, collective);
    if (!is_selected)
        return;
    const Step *step = collective->step == NONE ? NULL : &model->steps.items[collective->step];
    uint32_t round = step ? step->round : 0;
    int64_t number = step ? step->number : UNKNOWN;
    /* A new entry holds NONE, so the first increment gives position 0. */
    uint32_t *position = id_map_at(&writer->positions, (uint64_t)series << 32 | round, number);
    Cell keys[] = {{.integer = model->trace->rank},
                   {.integer = collective->device},
                   {.text = communicator},
                   {.integer = round},
                   {.integer = number},
                   {.integer = ++*position},
                   {.text = operation_names[collective->operation]}};
    Cell *row = tally_keyed(writer->tally, NOWHERE, keys);
    row[ARRIVAL_START].integer = collective->start_ns;
    row[ARRIVAL_END].integer = collective->end_ns;
    row[ARRIVAL_BYTES].integer = collective->bytes;
    row[ARRIVAL_GROUP_SIZE].integer = collective->group_size > 0 ? collective->group_size : UNKNOWN;
    row[ARRIVAL_MEMBERS].integer = members_hash(model, collective->members);
    row[ARRIVAL_ID].integer = unique_id(writer, series, collective->id);
    row[ARRIVAL_EXPOSED].integer = collective->exposed_ns;
    row[ARRIVAL_SHARES_KERNEL].integer = collective->shares_kernel;
    row[ARRIVAL_IS_MPI].integer = collective_mpi_call(model, collective) != NULL;
    bool begins_cycle = step && (collective->step == 0 ? model->steps_before == 0 : step[-1].is_last);
    row[ARRIVAL_CYCLE_START].integer = begins_cycle ? step->start_ns : UNKNOWN;
    describe_wait(writer, collective, row);
}

static void collect(Tally *tally, const Model *model)
{
    CollectiveList list = collective_list_of(model);
    Writer writer = {.tally = tally, .list = &list, .progress_ns = UNKNOWN};
    find_progress(&writer);
    ARRAY_FOR_EACH (collective, &list)
        if (collective->operation != OPERATION_OTHER || collective->start_ns != UNKNOWN)
            add_row(&writer, collective);
    id_map_free(&writer.positions);
    id_map_free(&writer.series);
    id_map_free(&writer.ids);
    id_map_free(&writer.counts);
    id_map_free(&writer.last_timed);
    array_free(&list);
}

void arrival_series(const Cell row[], Cell keys[3])
{
    keys[0] = row[ARRIVAL_COMMUNICATOR];
    keys[1] = row[ARRIVAL_DEVICE];
    keys[2].integer = operation_is_point_to_point(operation_from_stored(row[ARRIVAL_OPERATION].text));
}

static bool series_with_ids(const Table *table, const Cell row[], Cell keys[3])
{
    (void)table;
    arrival_series(row, keys);
    return row[ARRIVAL_ID].integer != UNKNOWN;
}

static bool series_outside_steps(const Table *table, const Cell row[], Cell keys[3])
{
    (void)table;
    if (row[ARRIVAL_STEP].integer == UNKNOWN)
        arrival_series(row, keys);
    return row[ARRIVAL_STEP].integer == UNKNOWN;
}

/* Our own traces state no ids, so all of them are counts. */
static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    (void)id;
    table_continue_numbers(*whole, part, ARRIVAL_ID, series_with_ids);
    table_continue_numbers(*whole, part, ARRIVAL_POSITION, series_outside_steps);
    table_merge(whole, part);
}

const View arrivals_view = {
    .title = "Each rank's collectives",
    VIEW_COLUMNS(columns),
    .internal = true,
    .merge_stretch = merge_stretch,
    .collect = collect,
};
