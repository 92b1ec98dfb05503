/* The `threads` table: where each thread was when the trace ended. It helps with a run that hangs, has
 * crashed or is still running. */
#include "analysis/stacks/last_stacks.h"
#include "analysis/tally.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    RANK,
    THREAD,
    CALL,
    WITHIN,
    OPEN,
    SOURCE,
    STATE,
    STACK
};
enum {
    MOST_ENCLOSING_NAMES = 8
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [THREAD] = {"thread", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [CALL] = {"call", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [WITHIN] = {"within", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [OPEN] = {"open_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [STATE] = {"state", CELL_TEXT, MERGE_FIRST, SHOW_IF_NONZERO},
    [STACK] = {"stack", CELL_TEXT, MERGE_FIRST, SHOW_BELOW},
};

/* Lists the names of an event's ancestors, innermost first. The caller frees the result. */
static char *enclosing_names(const Model *model, uint32_t event)
{
    char *names = NULL;
    for (int count = 0; count < MOST_ENCLOSING_NAMES && (event = model->host[event].parent) != NONE; count++)
        text_append(&names, " < ", model_name(model, model->trace->host.items[event].name));
    return names;
}

static Cell *row_of(Tally *tally, uint32_t thread)
{
    const Trace *trace = tally->model->trace;
    const Cell keys[] = {{.integer = trace->rank}, {.integer = trace->threads.items[thread].id}};
    return tally_keyed(tally, NOWHERE, keys);
}

/* A range may have begun many lines ago, so the last sample tells the line better than it does. */
static void add_open_event(Tally *tally, uint32_t index, bool has_sample)
{
    const Model *model = tally->model;
    const HostEvent *event = &model->trace->host.items[index];
    Cell *row = row_of(tally, event->thread);
    if (row[CALL].text)
        return;
    char *within = enclosing_names(model, index);
    row[CALL].text = table_text(tally->table, model_name(model, event->name));
    row[WITHIN].text = table_text(tally->table, within);
    row[OPEN].integer = event->end_ns - event->start_ns;
    if (!has_sample || event->type == EVENT_RUNTIME)
        row[SOURCE].text = table_text(tally->table, model_source_of(model, index));
    free(within);
}

static void add_stack(Tally *tally, uint32_t thread, const LastStack *last)
{
    const Model *model = tally->model;
    Cell *row = row_of(tally, thread);
    char *stack = last_stack_text(model, last);
    if (!row[CALL].text) {
        row[CALL] = tally_name_cell(tally, last_stack_call(model, last));
        row[OPEN].integer = last->sample->end_ns - last->since_ns;
    }
    if (!row[SOURCE].text)
        row[SOURCE] = tally_name_cell(tally, model->lines[last->sample->call_site].source);
    row[STATE].text = table_text(tally->table, last_stack_state(last));
    row[STACK].text = table_text(tally->table, stack);
    free(stack);
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    if (!trace->stretch.reaches_end)
        return;
    LastStack *stacks = last_stacks_find(model);
    for (size_t i = trace->host.count; trace->health[HEALTH_UNFINISHED_CALLS] && i-- > 0;)
        if (model_is_still_open(model, i))
            add_open_event(tally, i, stacks && stacks[trace->host.items[i].thread].sample);
    for (uint32_t thread = 0; stacks && thread < trace->threads.count; thread++)
        if (stacks[thread].sample)
            add_stack(tally, thread, &stacks[thread]);
    free(stacks);
}

const View threads_view = {
    .title = "Threads still in a call",
    VIEW_COLUMNS(columns),
    .cpu_order = {"open_ns"},
    .brief_rows = 8,
    .is_of_the_end = true,
    .collect = collect,
};
