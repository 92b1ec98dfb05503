/* The `errors` table: the calls that failed, by their error and the line that made them. Those that are
 * meant to fail are left out; see model/failures.h.
 *
 * For `diff` and `gate` it also counts the failures before and after the selected steps. A call that fails
 * during set-up, or the last synchronization that reports an illegal address, must not escape the gate. */
#include "analysis/tally.h"
#include "model/failures.h"

enum {
    NAME,
    ERROR,
    SOURCE,
    CALLS,
    SETUP_CALLS
};

static const Column columns[] = {
    [NAME] = {"name", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ERROR] = {"error", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [SETUP_CALLS] = {"setup_calls", CELL_COUNT, MERGE_COMPARED, SHOW_NEVER},
};

/* From the start of the first selected step to the end of the last. */
static Range selected_time(const Model *model)
{
    Range time = {model->whole_run ? INT64_MIN : INT64_MAX, model->whole_run ? INT64_MAX : INT64_MIN};
    ARRAY_FOR_EACH (step, &model->steps)
        if (step->chosen)
            time = (Range){value_min(time.start_ns, step->start_ns), value_max(time.end_ns, step->end_ns)};
    return time;
}

static Cell *row_of(Tally *tally, const HostEvent *event, uint32_t index)
{
    const Model *model = tally->model;
    NameId error = model_error_of(model, event);
    return tally_keyed(tally, where_on_host(model, index),
                       (Cell[]){{.text = model_name(model, event->name)},
                                {.text = model_name_or_null(model, error)},
                                {.text = model_source_of(model, index)}});
}

static void collect(Tally *tally, const Model *model)
{
    Range loop = selected_time(model);
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (!(event->flags & HOST_FAILED) || node->share != SHARE_OWN || !model_failure_matters(model, i))
            continue;
        bool is_in_loop = loop.start_ns <= event->start_ns && event->start_ns < loop.end_ns;
        if (tally->work ? is_in_loop : model_counts(model, node))
            row_of(tally, event, i)[CALLS].integer++;
        else if (tally->work)
            cell_add(&row_of(tally, event, i)[SETUP_CALLS], 1);
    }
}

const View errors_view = {
    .title = "Failed calls",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"calls"},
    .collect = collect,
};
