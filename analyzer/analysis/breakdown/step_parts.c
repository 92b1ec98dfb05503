#include "analysis/breakdown/step_parts.h"

#include "analysis/breakdown/part_keys.h"
#include "analysis/graph/host_cursors.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "model/operator_inputs.h"
#include "model/recorded_time.h"
#include "model/work_categories.h"

#include <stdlib.h>

#define STEP_PART_KIND_NAME(constant, name) name,
const char *const step_part_kind_names[STEP_PART_KIND_COUNT] = {STEP_PART_KINDS(STEP_PART_KIND_NAME)};

static const Column columns[STEP_PART_COLUMN_COUNT] = {
    [STEP_PART_PHASE] = {"phase", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [STEP_PART_SCOPE] = {"scope", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [STEP_PART_OPERATOR] = {"operator", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [STEP_PART_KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [STEP_PART_NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [STEP_PART_CATEGORY] = {"category", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [STEP_PART_SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [STEP_PART_SHAPE] = {"shape", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [STEP_PART_SIZE] = {"size", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [STEP_PART_CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [STEP_PART_OWN] = {"own_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [STEP_PART_EXPOSED] = {"exposed_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [STEP_PART_HOST_CODE] = {"host_code_ns", CELL_TIME, MERGE_COMPARED, SHOW_ALWAYS},
};

typedef struct {
    int64_t largest;    /* the size of the call whose shape the row shows */
    const char *source; /* the line that it shows */
    int64_t lead_ns;    /* see vote_for_line() */
} RowState;

typedef struct {
    Tally *tally;
    const Model *model;
    const CodePlaces *places;
    IdMap rows;
    ARRAY(RowState) states; /* for each row */
    int64_t *elements;      /* for each name that is a shape, its elements plus 1, or 0 until it is parsed */
    Range time;             /* from the first selected step's start to where the last one's wall time ends */
    HostCursors cursors;
    size_t next_busy; /* the first range of CodePlaces.busy that may still be met */
    int64_t backlog_ns, stalled_ns;
} PartCollector;

static size_t add_row(PartCollector *collector, PartKey key)
{
    const Model *model = collector->model;
    const CodePlace *place = &collector->places->list.items[key.place];
    const char *operator_name = model_name_or_null(model, place->operator_name);
    char *name = part_key_name(model, key);
    const Cell keys[] = {
        {.text = key.phase == NO_PHASE ? NULL : event_type_name(key.phase)},
        {.text = place->scope == NO_NAME ? NULL : names_text(&collector->places->scopes, place->scope)},
        {.text = operator_name},
        {.text = step_part_kind_names[key.kind]},
        {.text = name}};
    Cell *row = tally_keyed(collector->tally, NOWHERE, keys);
    if (key.kind == STEP_PART_KERNEL) {
        bool is_aten = model_name_is(model, place->operator_name, NAME_ATEN);
        WorkCategory category = work_category_of_names(is_aten ? operator_name : NULL, name);
        row[STEP_PART_CATEGORY].text = table_text(collector->tally->table, work_category_names[category]);
    }
    free(name);
    while (collector->states.count < collector->tally->table->row_count)
        *array_push(&collector->states) = (RowState){0};
    return tally_index_of(collector->tally, row);
}

/* `located_by` is the host event whose line the row shows, or NONE. */
static Cell *row_of(PartCollector *collector, PartKey key, uint32_t located_by)
{
    uint32_t *index =
        id_map_at(&collector->rows, (uint64_t)key.place << 24 | key.phase << 16 | key.kind << 8 | key.naming,
                  (uint64_t)key.name << 32 | key.kernel);
    if (*index != NONE)
        return tally_row(collector->tally, *index);
    *index = add_row(collector, key);
    Cell *row = tally_row(collector->tally, *index);
    if (located_by != NONE)
        row[STEP_PART_SOURCE].text =
            table_text(collector->tally->table, model_source_of(collector->model, located_by));
    return row;
}

/* Calls at several lines may share a row, as a function's uploads and downloads do. Boyer and Moore's
 * majority vote finds the line that has most of the row's time. */
static void vote_for_line(PartCollector *collector, Cell row[], uint32_t located_by, int64_t time_ns)
{
    const char *source = located_by == NONE ? NULL : model_source_of(collector->model, located_by);
    if (!source)
        return;
    RowState *state = &collector->states.items[tally_index_of(collector->tally, row)];
    state->lead_ns = value_add(state->lead_ns, source == state->source ? time_ns : -time_ns);
    if (state->lead_ns >= 0)
        return;
    *state = (RowState){state->largest, source, -state->lead_ns};
    row[STEP_PART_SOURCE].text = table_text(collector->tally->table, source);
}

/* Counts a call, and returns whether it is the row's largest so far. */
static bool count_call(PartCollector *collector, Cell row[], int64_t size)
{
    int64_t *largest = &collector->states.items[tally_index_of(collector->tally, row)].largest;
    row[STEP_PART_CALLS].integer++;
    cell_add(&row[STEP_PART_SIZE], value_max(size, 0));
    bool is_largest = size > *largest;
    *largest = value_max(*largest, size);
    return is_largest;
}

static bool is_in_steps(const PartCollector *collector, int64_t time_ns)
{
    return range_holds(collector->model->whole_run ? collector->model->own : collector->time, time_ns);
}

/* Pieces must come in the order of time. */
static int64_t busy_within(PartCollector *collector, int64_t start_ns, int64_t end_ns)
{
    const RangeSet *busy = &collector->places->busy;
    while (collector->next_busy < busy->count && busy->items[collector->next_busy].end_ns <= start_ns)
        collector->next_busy++;
    int64_t busy_ns = 0;
    for (size_t i = collector->next_busy; i < busy->count && busy->items[i].start_ns < end_ns; i++)
        busy_ns += value_min(busy->items[i].end_ns, end_ns) - value_max(busy->items[i].start_ns, start_ns);
    return busy_ns;
}

static void add_piece(PartCollector *collector, PartKey key, const HostPiece *piece)
{
    int64_t length_ns = piece->end_ns - piece->start_ns,
            busy_ns = busy_within(collector, piece->start_ns, piece->end_ns);
    uint32_t located_by = key.naming == NAMED_AFTER ? piece->left : piece->event;
    Cell *row = row_of(collector, key, located_by);
    vote_for_line(collector, row, located_by, length_ns);
    cell_add(&row[STEP_PART_OWN], length_ns);
    cell_add(&row[STEP_PART_EXPOSED], length_ns - busy_ns);
    if (key.kind == STEP_PART_CODE && key.place == 0 && key.phase == NO_PHASE)
        cell_add(&row[STEP_PART_HOST_CODE], length_ns);
    collector->backlog_ns += busy_ns;
}

/* From `done_ns` on, the host has finished its part, and only the device keeps the step going. */
static void collect_host_time(PartCollector *collector, uint32_t team, Range wall, int64_t done_ns)
{
    const Model *model = collector->model;
    collector->stalled_ns += range_set_within(&collector->places->stalls, wall.start_ns, wall.end_ns);
    HostPiece piece = {.end_ns = wall.start_ns, .event = NONE, .left = NONE};
    while (piece.end_ns < wall.end_ns) {
        piece.start_ns = piece.end_ns;
        piece.end_ns = piece.start_ns < done_ns ? value_min(done_ns, wall.end_ns) : wall.end_ns;
        if (range_set_holds(&model->trace->pauses, piece.start_ns, &piece.end_ns))
            continue;
        if (piece.start_ns >= done_ns) {
            add_piece(collector, (PartKey){.phase = NO_PHASE, .kind = STEP_PART_WAIT},
                      &(HostPiece){piece.start_ns, piece.end_ns, NONE, NONE});
            continue;
        }
        uint32_t event = host_cursors_read(&collector->cursors, 0, team, piece.start_ns, &piece.end_ns);
        if (event != piece.event)
            piece.left = host_event_left(model, piece.event, event);
        piece.event = event;
        PartKey key = part_key_of_piece(collector->places, &piece);
        add_piece(collector, key, &piece);
    }
}

static void collect_steps(PartCollector *collector)
{
    const Model *model = collector->model;
    const Graph *teams = collector->places->teams;
    if (model->steps.count == 0 && model->start_ns < model->end_ns)
        collect_host_time(collector, teams->main_team, (Range){model->start_ns, model->end_ns},
                          trace_host_extent(model->trace).end_ns);
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        Range wall = {step->start_ns, step->start_ns + step->wall_ns};
        collector->time = (Range){value_min(collector->time.start_ns, wall.start_ns), wall.end_ns};
        collect_host_time(collector, graph_team_of(teams, step->host_event), wall,
                          step->is_last ? step->end_ns : wall.end_ns);
    }
}

static int64_t elements_of(PartCollector *collector, NameId shape)
{
    if (shape != NO_NAME && collector->elements[shape] == 0) {
        Operands operands;
        Amount elements = 0;
        bool is_parsed = operands_parse(&operands, model_name(collector->model, shape), "");
        for (int i = 0; is_parsed && i < operands.count; i++)
            if (operands.of[i].shape.count > 0 || operands.of[i].is_list)
                elements += operands.of[i].elements;
        collector->elements[shape] = 1 + (elements > 0 && elements < 1e18 ? (int64_t)elements : 0);
    }
    return shape == NO_NAME ? 0 : collector->elements[shape] - 1;
}

/* An operator that is not PyTorch's own is not counted, because for one from a stack the number is a guess.
 */
static void count_host_calls(PartCollector *collector)
{
    const Model *model = collector->model;
    MODEL_FOR_EACH (i, event, node, model, host) {
        bool is_aten =
            collector->places->of_event[i].operator_call == i && model_name_is(model, event->name, NAME_ATEN);
        if ((!is_aten && event->type != EVENT_RUNTIME) || !is_in_steps(collector, event->start_ns) ||
            model_call_kind(model, event) == CALL_POLL)
            continue;
        PartKey key = part_key_of_event(collector->places, i);
        if (!is_aten && key.name == NO_NAME)
            continue;
        NameId shape =
            is_aten && event->detail != NONE ? model->trace->details.items[event->detail].shape : NO_NAME;
        Cell *row = row_of(collector, key, i);
        if (count_call(collector, row, elements_of(collector, shape)))
            row[STEP_PART_SHAPE].text = table_text(collector->tally->table, model_name(model, shape));
    }
}

static void count_kernel(PartCollector *collector, Cell row[], const DeviceEvent *kernel)
{
    const LaunchShape *shape = kernel->launch_shape == NONE
                                   ? NULL
                                   : &collector->model->trace->launch_shapes.items[kernel->launch_shape];
    double threads = shape != NULL;
    for (int axis = 0; shape && axis < 3; axis++)
        threads *= (double)value_max(shape->grid[axis], 0) * (double)value_max(shape->block[axis], 1);
    if (!count_call(collector, row, threads < 1e18 ? (int64_t)threads : 0) || !shape)
        return;
    char grid[DIMENSIONS_BYTES], block[DIMENSIONS_BYTES];
    const char *block_text = dimensions_text(block, shape->block);
    char *text = memory_format("grid %s%s%s", dimensions_text(grid, shape->grid),
                               block_text ? ", block " : "", block_text ? block_text : "");
    row[STEP_PART_SHAPE].text = table_text(collector->tally->table, text);
    free(text);
}

/* A graph's node belongs to the code that captured it, where that is known. */
static void add_device_event(PartCollector *collector, uint32_t index)
{
    const Model *model = collector->model;
    const DeviceEvent *event = &model->trace->device.items[index];
    const DeviceNode *node = &model->device[index];
    uint32_t origin = node->capture != NONE && collector->places->of_event[node->capture].place != 0
                          ? node->capture
                          : node->launch;
    PartKey key = {origin == NONE ? 0 : collector->places->of_event[origin].place, node->phase,
                   event->type != EVENT_KERNEL ? STEP_PART_TRANSFER
                   : node->communicates        ? STEP_PART_COLLECTIVE
                                               : STEP_PART_KERNEL,
                   .name = event->name};
    Cell *row = row_of(collector, key, origin);
    vote_for_line(collector, row, origin, event->end_ns - event->start_ns);
    if (event->type == EVENT_KERNEL)
        count_kernel(collector, row, event);
    else
        count_call(collector, row, event->bytes);
    cell_add(&row[STEP_PART_OWN], event->end_ns - event->start_ns);
    cell_add(&row[STEP_PART_EXPOSED], collector->places->exposed_ns[index]);
    collector->backlog_ns = value_add(collector->backlog_ns, -collector->places->exposed_ns[index]);
}

static void add_unplaced(PartCollector *collector, StepPartKind kind, int64_t time_ns)
{
    Cell *row = row_of(collector, (PartKey){.phase = NO_PHASE, .kind = kind}, NONE);
    row[STEP_PART_OWN].integer = row[STEP_PART_EXPOSED].integer = time_ns;
}

static void collect_device_work(PartCollector *collector)
{
    const Model *model = collector->model;
    for (size_t i = collector->places->first_launched; i < collector->places->teams->timed_count; i++) {
        const DeviceNode *node = &model->device[i];
        if (node->launch == NONE ? model_counts(model, node)
                                 : is_in_steps(collector, model->trace->host.items[node->launch].start_ns))
            add_device_event(collector, i);
    }
    add_unplaced(collector, STEP_PART_STALL, collector->stalled_ns);
    add_unplaced(collector, STEP_PART_BACKLOG, collector->backlog_ns - collector->stalled_ns);
}

static void collect(Tally *tally, const Model *model)
{
    const CodePlaces *places = tally->analysis->places;
    PartCollector collector = {.tally = tally,
                               .model = model,
                               .places = places,
                               .elements = memory_zeroed(names_limit(&model->trace->names), sizeof(int64_t)),
                               .time = {INT64_MAX, INT64_MIN},
                               .cursors = host_cursors_new(places->teams)};
    collect_steps(&collector);
    count_host_calls(&collector);
    collect_device_work(&collector);
    host_cursors_free(&collector.cursors);
    id_map_free(&collector.rows);
    array_free(&collector.states);
    free(collector.elements);
}

const View step_parts_view = {
    .title = "Parts of a step",
    VIEW_COLUMNS(columns),
    .internal = true,
    .only_measured = true,
    .adds_over_steps = true,
    .collect = collect,
};
