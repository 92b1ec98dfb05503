/* The `threads` table: where each thread was when the trace ended. It helps with a run that hangs, has
 * crashed or is still running. */
#include "analysis/tally.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    RANK,
    THREAD,
    CALL,
    WITHIN,
    OPEN,
    SOURCE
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
};

/* Lists the names of an event's ancestors, innermost first. The caller frees the result. */
static char *enclosing_names(const Model *model, uint32_t event)
{
    char *names = NULL;
    for (int count = 0; count < MOST_ENCLOSING_NAMES && (event = model->host[event].parent) != NONE; count++)
        text_append(&names, " < ", model_name(model, model->trace->host.items[event].name));
    return names;
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    for (size_t i = trace->host.count; trace->health[HEALTH_UNFINISHED_CALLS] && i-- > 0;) {
        const HostEvent *event = &trace->host.items[i];
        if (!model_is_still_open(model, i))
            continue;
        const Cell keys[] = {{.integer = trace->rank}, {.integer = trace->threads.items[event->thread].id}};
        Cell *row = tally_keyed(tally, NOWHERE, keys);
        if (row[CALL].text)
            continue;
        char *within = enclosing_names(model, i);
        row[CALL].text = table_text(tally->table, model_name(model, event->name));
        row[WITHIN].text = table_text(tally->table, within);
        row[OPEN].integer = event->end_ns - event->start_ns;
        row[SOURCE].text = table_text(tally->table, model_source_of(model, i));
        free(within);
    }
}

const View threads_view = {
    .title = "Threads still in a call",
    VIEW_COLUMNS(columns),
    .cpu_order = {"open_ns"},
    .brief_rows = 8,
    .collect = collect,
};
