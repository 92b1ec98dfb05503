/* The `lines` table: the wall time of each line of the user's Python, with all that the line calls in
 * libraries. */
#include "analysis/rank_analysis.h"
#include "analysis/stacks/selected_time.h"
#include "analysis/stacks/stack_timeline.h"
#include "analysis/stacks/state_times.h"
#include "analysis/tally.h"

#include <math.h>

enum {
    SOURCE,
    FUNCTION,
    CALL,
    CPU,
    MAIN,
    IN_STEPS,
    IDLE,
    FIRST_STATE,
    SLEEPING = FIRST_STATE + THREAD_SLEEPS
};

static const Column columns[] = {
    [SOURCE] = {"source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [FUNCTION] = {"function", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CALL] = {"call", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [MAIN] = {"main_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [IN_STEPS] = {"in_steps_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [IDLE] = {"idle_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [FIRST_STATE + THREAD_RUNS] = {"running_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [FIRST_STATE + THREAD_WAITS_FOR_CORE] = {"core_wait_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [FIRST_STATE + THREAD_WAITS_FOR_GIL] = {"gil_wait_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [SLEEPING] = {"sleeping_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
};

typedef struct {
    size_t row;
    NameId name;
    int64_t time_ns;
} CallTime;

typedef struct {
    Tally *tally;
    const Graph *graph;
    RangeSet selected, idle;
    ARRAY(CallTime) calls;
    IdMap call_index; /* (row, name) -> an index into `calls` */

    uint32_t thread;
    const ThreadTimeline *timeline;
    size_t next_step;
    ARRAY(StateTimes) states; /* of this thread, at each line that it was seen at */
    IdMap state_index;        /* a source -> an index into `states` */
} Collector;

/* An id is a source and a function. */
static void fill_keys(const Model *model, uint64_t id, Cell keys[])
{
    keys[SOURCE].text = model_name_or_null(model, id >> 32);
    keys[FUNCTION].text = model_name_or_null(model, (NameId)id);
}

static void add_call(Collector *collector, const Cell row[], NameId call, int64_t time_ns)
{
    size_t row_index = tally_index_of(collector->tally, row);
    uint32_t *index = id_map_at(&collector->call_index, row_index, call);
    if (*index >= collector->calls.count) {
        *index = collector->calls.count;
        *array_push(&collector->calls) = (CallTime){row_index, call, 0};
    }
    collector->calls.items[*index].time_ns = value_add(collector->calls.items[*index].time_ns, time_ns);
}

static void name_main_calls(const Collector *collector)
{
    Tally *tally = collector->tally;
    ARRAY_FOR_EACH (call, &collector->calls) {
        Cell *row = tally_row(tally, call->row);
        if (call->name != NO_NAME && call->time_ns > row[CPU].integer / 2)
            row[CALL].text = table_text(tally->table, model_name(tally->model, call->name));
    }
}

static void learn_states(Collector *collector)
{
    id_map_free(&collector->state_index);
    collector->states.count = 0;
    for (size_t i = 0; i < collector->timeline->samples.count; i++) {
        const StackSample *sample = collector->timeline->samples.items[i];
        uint32_t *index =
            id_map_at(&collector->state_index, collector->tally->model->lines[sample->call_site].source, 0);
        if (*index >= collector->states.count) {
            *index = collector->states.count;
            *array_push(&collector->states) = (StateTimes){0};
        }
        state_times_add(&collector->states.items[*index], sample,
                        range_set_within(&collector->selected, sample->start_ns, sample->end_ns));
    }
}

static void add_states(Cell row[], const StateTimes *states, int64_t time_ns)
{
    int64_t rest_ns = time_ns;
    for (int state = 0; state <= THREAD_SLEEPS; state++) {
        double share = state_times_share(states, state);
        if (isnan(share))
            return;
        int64_t state_ns = value_min((int64_t)(share * (double)time_ns + 0.5), rest_ns);
        cell_add(&row[FIRST_STATE + state], state_ns);
        rest_ns -= state_ns;
    }
}

/* Returns the step at this time or NONE, and lowers *until_ns to when that changes. */
static uint32_t step_at(Collector *collector, int64_t time_ns, int64_t *until_ns)
{
    const Model *model = collector->tally->model;
    while (collector->next_step < model->steps.count &&
           model->steps.items[collector->next_step].end_ns <= time_ns)
        collector->next_step++;
    if (collector->next_step == model->steps.count)
        return NONE;
    const Step *step = &model->steps.items[collector->next_step];
    *until_ns = value_min(*until_ns, step->start_ns > time_ns ? step->start_ns : step->end_ns);
    return step->start_ns > time_ns ? NONE : collector->next_step;
}

static void add_span(Collector *collector, const StackSpan *span, bool is_main)
{
    const Model *model = collector->tally->model;
    UserLine line = model->lines[span->call_site];
    if (line.frame == NONE && !is_main)
        return;
    uint32_t states = id_map_get(&collector->state_index, line.source, 0);
    for (Range time = {span->start_ns, 0}; time.start_ns < span->end_ns; time.start_ns = time.end_ns) {
        time.end_ns = span->end_ns;
        if (!range_set_holds(&collector->selected, time.start_ns, &time.end_ns))
            continue;
        Where where = NOWHERE;
        where.thread = collector->thread;
        where.step = step_at(collector, time.start_ns, &time.end_ns);
        Cell *row = tally_at(collector->tally, (uint64_t)line.source << 32 | line.function, where);
        cell_add(&row[CPU], time.end_ns - time.start_ns);
        cell_add(&row[MAIN], is_main ? time.end_ns - time.start_ns : 0);
        cell_add(&row[IDLE], range_set_within(&collector->idle, time.start_ns, time.end_ns));
        cell_add(&row[IN_STEPS], is_main && where.step != NONE ? time.end_ns - time.start_ns : 0);
        if (states != NONE)
            add_states(row, &collector->states.items[states], time.end_ns - time.start_ns);
        add_call(collector, row, stack_span_call(model, span), time.end_ns - time.start_ns);
    }
}

static void mark_unknown(const Collector *collector)
{
    for (size_t i = 0; i < collector->tally->table->row_count; i++) {
        Cell *row = tally_row(collector->tally, i);
        if (collector->graph->timed_count == 0)
            row[IDLE].integer = UNKNOWN;
        bool is_sampled = false;
        for (int column = FIRST_STATE; column <= SLEEPING; column++)
            is_sampled |= row[column].integer > 0;
        for (int column = FIRST_STATE; column <= SLEEPING && !is_sampled; column++)
            row[column].integer = UNKNOWN;
    }
}

static void collect(Tally *tally, const Model *model)
{
    if (!model->call_sites)
        return;
    const StackTimeline *timeline = rank_stack_timeline(tally->analysis);
    const Graph *graph = rank_graph(tally->analysis);
    Collector collector = {tally, graph, selected_time_of(model), .idle = idle_time_of(graph)};
    tally_use_ids(tally, fill_keys, 0);
    for (; collector.thread < model->trace->threads.count; collector.thread++) {
        collector.timeline = &timeline->threads[collector.thread];
        collector.next_step = 0;
        learn_states(&collector);
        ARRAY_FOR_EACH (span, &collector.timeline->spans)
            add_span(&collector, span, graph_leads(graph, graph->main_team, collector.thread));
    }
    name_main_calls(&collector);
    mark_unknown(&collector);
    array_free(&collector.selected);
    array_free(&collector.idle);
    array_free(&collector.calls);
    array_free(&collector.states);
    id_map_free(&collector.state_index);
    id_map_free(&collector.call_index);
}

const View lines_view = {
    .title = "Lines of Python",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"in_steps_ns", "main_ns", "cpu_ns"},
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"idle_ns"},
    .brief_rows = 5,
    .collect = collect,
};
