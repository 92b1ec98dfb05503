/* The host's calls of collectives, by the call's own name. Only `diff` and `gate` use this table. A report
 * has `collectives` instead, which matches the calls of all ranks. */
#include "analysis/tally.h"

enum {
    NAME,
    CALLS,
    BYTES
};

static const Column columns[] = {
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_COMPARED, SHOW_ALWAYS},
};

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_COMMUNICATION))
        return;
    tally_use_names(tally);
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (event->type != EVENT_COMMUNICATION || !model_counts(model, node))
            continue;
        Cell *row = tally_host(tally, event->name, i);
        row[CALLS].integer++;
        int64_t bytes = event->detail == NONE ? UNKNOWN : model->trace->details.items[event->detail].bytes;
        if (bytes != UNKNOWN)
            cell_add(&row[BYTES], bytes);
    }
}

const View collective_calls_view = {
    .title = "Calls of collectives",
    VIEW_COLUMNS(columns),
    .internal = true,
    .only_measured = true,
    .adds_over_steps = true,
    .collect = collect,
};
