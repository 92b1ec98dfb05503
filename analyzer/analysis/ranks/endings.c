#include "analysis/ranks/endings.h"

#include "analysis/graph/idle_causes.h"
#include "analysis/stacks/last_stacks.h"
#include "analysis/tally.h"
#include "model/language.h"

#include <stdlib.h>

static const Column columns[] = {
    [ENDING_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_SEEN] = {"last_seen", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_NAME] = {"last_name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_SOURCE] = {"last_source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_IS_OPEN] = {"last_is_open", CELL_FLAG, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LANGUAGE] = {"language", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_CUT_OFF] = {"cut_off", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WORLD_SIZE] = {"world_size", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WINDOW] = {"window_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_STEPS] = {"steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_START] = {"start_ns", CELL_TIME, MERGE_MIN, SHOW_ALWAYS},
    [ENDING_MEDIAN_STEP] = {"median_step_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_HAS_FAILED] = {"has_failed", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_EXIT_CODE] = {"exit_code", CELL_ID, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_EXCEPTION] = {"exception", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [ENDING_EXCEPTION_SOURCE] = {"exception_source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [ENDING_QUIET] = {"quiet_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WAITS_FOR_DEVICE] = {"waits_for_device", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_STUCK_KERNEL] = {"stuck_kernel", CELL_NAME, MERGE_FIRST, SHOW_ALWAYS},
    [ENDING_STUCK_SOURCE] = {"stuck_source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [ENDING_KEPT_SHARE] = {"kept_share", CELL_REAL, MERGE_MIN, SHOW_ALWAYS},
    [ENDING_DROPPED_COLLECTIVES] = {"dropped_collectives", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_ALL_STEPS] = {"all_steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_SLOW_STEPS] = {"slow_steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_SLOW_EXCESS] = {"slow_excess_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_LOST_SLOW_STEPS] = {"lost_slow_steps", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
};

enum {
    LEAST_DEVICE_WAIT_NS = 200000000
};

/* Says how likely each thread is to be the one that trains: 3 if it has steps or phases, 2 if it launches
 * work or asks for a collective, 1 if it communicates, and otherwise 0. NCCL's watchdog makes the last calls
 * of a hung job, and only polls. The caller frees the result. */
static uint8_t *rate_threads(const Model *model)
{
    const Trace *trace = model->trace;
    unsigned training =
        1U << EVENT_STEP | 1U << EVENT_FORWARD | 1U << EVENT_BACKWARD | 1U << EVENT_OPTIMIZATION;
    uint8_t *ratings = memory_zeroed(trace->threads.count, sizeof *ratings);
    for (size_t i = 0; i < trace->threads.count; i++)
        ratings[i] =
            model->threads[i].types & training ? 3 : (model->threads[i].types >> EVENT_COMMUNICATION) & 1;
    if (trace->threads.count == 1 || model->host_types & training)
        return ratings;
    ARRAY_FOR_EACH (event, &trace->host)
        if (ratings[event->thread] < 2 &&
            (call_kind_launches(model_call_kind(model, event)) ||
             (event->type == EVENT_OPERATOR && model_communicates(model, event))))
            ratings[event->thread] = 2;
    return ratings;
}

static bool is_open(const Model *model, uint32_t event)
{
    return model_is_still_open(model, event) && model->trace->host.items[event].type != EVENT_STEP;
}

/* Among the events of the threads that train, the innermost that is still open, or else the last. A step
 * counts as neither, since it says nothing about where the thread is. */
static uint32_t last_event(const Model *model)
{
    const Trace *trace = model->trace;
    uint8_t *ratings = rate_threads(model), best = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        best = value_max(best, ratings[i]);
    uint32_t last = NONE;
    for (size_t i = trace->host.count; i-- > 0;) {
        if (ratings[trace->host.items[i].thread] == best && (last == NONE || is_open(model, i)))
            last = i;
        if (last != NONE && (is_open(model, last) || trace->health[HEALTH_UNFINISHED_CALLS] == 0))
            break;
    }
    free(ratings);
    return last;
}

/* Outside a call, the thread's last sample tells more than its last event does. */
static void note_last_line(const Model *model, uint32_t thread, Cell keys[])
{
    LastStack *stacks = last_stacks_find(model);
    const StackSample *sample = stacks ? stacks[thread].sample : NULL;
    if (sample && model->lines[sample->call_site].source != NO_NAME) {
        keys[ENDING_LAST_NAME].text = model_name_or_null(model, last_stack_call(model, &stacks[thread]));
        keys[ENDING_LAST_SOURCE].text = model_name(model, model->lines[sample->call_site].source);
        keys[ENDING_LAST_IS_OPEN].integer = true;
    }
    free(stacks);
}

static bool waits_for_device(const Model *model, uint32_t last)
{
    const HostEvent *call = last == NONE ? NULL : &model->trace->host.items[last];
    return call && is_open(model, last) && call->end_ns - call->start_ns >= LEAST_DEVICE_WAIT_NS &&
           call_kind_may_block(model_call_kind(model, call));
}

/* A forced flush gives a record without times for all unfinished work. The first of that holds up the rest.
 * Work that was launched before the last kernel with times is left out, because the GPU has got past it. */
static uint32_t first_unfinished_work(const Model *model)
{
    const Trace *trace = model->trace;
    if (trace->run.timing != DEVICE_TIMING_CUPTI || trace->health[HEALTH_UNTIMED_EVENTS] == 0 ||
        trace->run.status.ending == ENDING_EXIT)
        return NONE;
    uint32_t *last_timed = memory_zeroed(trace->streams.count, sizeof *last_timed), first = NONE;
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE && !(event->flags & DEVICE_UNTIMED))
            last_timed[event->stream] = value_max(last_timed[event->stream], node->launch);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE && event->flags & DEVICE_UNTIMED &&
            node->launch >= last_timed[event->stream] &&
            (first == NONE || node->launch < model->device[first].launch))
            first = i;
    free(last_timed);
    return first;
}

static void note_stuck_kernel(Tally *tally, Cell row[])
{
    const Model *model = tally->model;
    uint32_t work = first_unfinished_work(model);
    if (work == NONE || model->device[work].communicates ||
        model->trace->device.items[work].type != EVENT_KERNEL ||
        model_is_replayed(model, &model->device[work]))
        return;
    row[ENDING_STUCK_KERNEL] = tally_name_cell(tally, model->trace->device.items[work].name);
    row[ENDING_STUCK_SOURCE] = tally_name_cell(tally, blamed_source(model, model->device[work].launch));
}

static void note_last_event(const Model *model, uint32_t last, Cell keys[])
{
    const Trace *trace = model->trace;
    if (last == NONE)
        return;
    NameId name = trace->host.items[last].name, source = blamed_source(model, last);
    keys[ENDING_LAST_NAME].text = model_name_or_null(model, name);
    keys[ENDING_LAST_SOURCE].text = model_name_or_null(model, source);
    keys[ENDING_LAST_IS_OPEN].integer = is_open(model, last);
    if (!is_open(model, last) || trace->host.items[last].type < EVENT_COMMUNICATION)
        note_last_line(model, trace->host.items[last].thread, keys);
}

static void note_window(const Model *model, Cell row[])
{
    Range span = model_own_span(model);
    row[ENDING_WINDOW].integer = model->steps.count == 0 ? span.end_ns - span.start_ns : 0;
    row[ENDING_STEPS].integer = 0;
    if (model->steps.count == 0)
        row[ENDING_START].integer = span.start_ns;
    Samples *lengths = NULL;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        cell_lower(&row[ENDING_START], step->start_ns);
        cell_add(&row[ENDING_WINDOW], step->wall_ns);
        if (row[ENDING_STEPS].integer++ > 0)
            samples_add_one(&lengths, step->wall_ns);
    }
    row[ENDING_MEDIAN_STEP].integer = samples_median(lengths);
    free(lengths);
}

static void note_slow_steps(const Model *model, Cell row[])
{
    const SavedSteps *saved = &model->trace->run.saved;
    if (!model_has_saved_steps(model))
        return;
    row[ENDING_ALL_STEPS].integer = saved->all_steps;
    row[ENDING_SLOW_STEPS].integer = saved->slow_steps;
    row[ENDING_SLOW_EXCESS].integer = saved->excess_ns;
    row[ENDING_LOST_SLOW_STEPS].integer = saved->has_lost_some;
}

static void note_exit(Tally *tally, Cell row[])
{
    const Trace *trace = tally->model->trace;
    row[ENDING_HAS_FAILED].integer = exit_status_is_failure(trace->run.status);
    row[ENDING_EXIT_CODE].integer = trace->run.own_exit_code;
    row[ENDING_EXCEPTION] = tally_name_cell(tally, trace->run.exception);
    row[ENDING_EXCEPTION_SOURCE] = tally_name_cell(tally, trace->run.exception_source);
    row[ENDING_QUIET].integer = UNKNOWN;
    if (trace->run.uncaught != UNCAUGHT_INTERRUPT)
        return;
    int64_t last_ns = tally->model->start_ns;
    ARRAY_FOR_EACH (event, &trace->host)
        last_ns = event->type == EVENT_COMMUNICATION ? event->start_ns : last_ns;
    row[ENDING_QUIET].integer = value_max(value_add(trace->run.python_exit_ns, -last_ns), 1);
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    Cell keys[ENDING_CUT_OFF] = {
        [ENDING_RANK].integer = trace->rank, [ENDING_LANGUAGE].text = language_names[model_language(model)]};
    uint32_t last = trace->host.count > 0 ? last_event(model) : NONE;
    note_last_event(model, last, keys);
    Cell *row = tally_keyed(tally, NOWHERE, keys);
    row[ENDING_CUT_OFF].integer =
        (trace->health[HEALTH_UNFINISHED_CALLS] > 0 && trace->stretch.reaches_end) ||
        trace->health[HEALTH_TRUNCATED_FILES] > 0;
    row[ENDING_WORLD_SIZE].integer = trace->world_size;
    note_window(model, row);
    note_slow_steps(model, row);
    note_exit(tally, row);
    row[ENDING_WAITS_FOR_DEVICE].integer = waits_for_device(model, last);
    note_stuck_kernel(tally, row);
}

/* Each table has one row. If only one of them has steps, the window is that one's. */
static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    (void)id;
    const Cell *earlier = table_row(*whole, 0);
    Cell *row = table_row(part, 0);
    int64_t steps = row[ENDING_STEPS].integer, earlier_steps = earlier[ENDING_STEPS].integer;
    if (earlier_steps > steps)
        row[ENDING_MEDIAN_STEP] = steps > 1 ? row[ENDING_MEDIAN_STEP] : earlier[ENDING_MEDIAN_STEP];
    if (earlier_steps > 0 || steps == 0) {
        row[ENDING_WINDOW].integer = value_add(
            earlier[ENDING_WINDOW].integer, earlier_steps > 0 && steps == 0 ? 0 : row[ENDING_WINDOW].integer);
        row[ENDING_START] =
            earlier[ENDING_START].integer == UNKNOWN ? row[ENDING_START] : earlier[ENDING_START];
    }
    row[ENDING_STEPS].integer = value_add(steps, earlier_steps);
    row[ENDING_KEPT_SHARE] = earlier[ENDING_KEPT_SHARE];
    row[ENDING_DROPPED_COLLECTIVES] = earlier[ENDING_DROPPED_COLLECTIVES];
    table_free(*whole);
    *whole = part;
}

const View endings_view = {
    .title = "How each rank's trace ends",
    VIEW_COLUMNS(columns),
    .internal = true,
    .merge_stretch = merge_stretch,
    .collect = collect,
};
