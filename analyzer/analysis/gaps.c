/* The host's time between one runtime call and the next, which is the program's own code. A gap is named for
 * the calls on its two sides, and a launch also for its kernel: "after cudaLaunchKernel of gemm, before
 * cudaMemcpy". Only `diff` and `gate` show this table. */
#include "analysis/breakdown/code_places.h"
#include "analysis/graph/pace.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/cpp_names.h"

#include <stdlib.h>

enum {
    NAME,
    TOTAL
};

static const Column columns[] = {
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

/* One side of a gap: the kernel's name in the high 32 bits, and the call's name in the low 32 bits. */
typedef uint64_t CallId;

typedef struct {
    CallId id;
    int64_t end_ns;
    uint32_t step;
    bool counts; /* it is in a step, or the rank has no steps */
} Call;

typedef struct {
    Call last;
    CallId first_of_step; /* the first call of the step that `last` is in */
} ThreadCalls;

typedef struct {
    Tally *tally;
    IdMap rows; /* by the two calls */
} Gaps;

/* The caller frees the result. */
static char *call_text(const Model *model, CallId id)
{
    size_t length;
    const char *kernel = name_of_function(model_name(model, id >> 32), &length);
    return memory_format("%s%s%.*s", model_name(model, (NameId)id), length ? " of " : "", (int)length,
                         kernel);
}

static size_t add_row(Tally *tally, CallId before, CallId after)
{
    char *first = call_text(tally->model, before);
    char *second = call_text(tally->model, after);
    char *name = memory_format("after %s, before %s", first, second);
    size_t row = tally_index_of(tally, tally_keyed(tally, NOWHERE, (Cell[]){{.text = name}}));
    free(name);
    free(second);
    free(first);
    return row;
}

/* A gap that crosses from one step into the next is split where the next step starts. */
static void add_gap(Gaps *gaps, const Call *before, CallId after, int64_t until_ns, uint32_t step)
{
    const Model *model = gaps->tally->model;
    bool has_first_part = model_counts_time(model, before->step, until_ns),
         has_second_part = model_counts_time(model, step, until_ns);
    if (!has_first_part && !has_second_part)
        return;
    int64_t border_ns = before->end_ns;
    if (step != before->step)
        border_ns = value_min(value_max(model->steps.items[step].start_ns, border_ns), until_ns);
    uint32_t *row = id_map_at(&gaps->rows, before->id, after);
    if (*row == NONE)
        *row = add_row(gaps->tally, before->id, after);
    cell_add(&tally_row(gaps->tally, *row)[TOTAL],
             (has_second_part ? until_ns : border_ns) - (has_first_part ? before->end_ns : border_ns));
}

static bool is_paused(const Model *model, int64_t from_ns, int64_t to_ns)
{
    return range_set_within(&model->trace->pauses, from_ns, to_ns) > 0;
}

/* No call follows the last step of the trace, or the last before a pause. Its final gap is named as if
 * another step began with the same call. */
static void close_last_step(Gaps *gaps, const ThreadCalls *calls)
{
    const Model *model = gaps->tally->model;
    const Call *last = &calls->last;
    if (!last->counts || last->step == NONE ||
        (last->step + 1 < model->steps.count && !pace_pauses_after(model, last->step)))
        return;
    int64_t end_ns = value_max(model->steps.items[last->step].end_ns, last->end_ns);
    if (!is_paused(model, last->end_ns, end_ns))
        add_gap(gaps, last, calls->first_of_step, end_ns, last->step);
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_RUNTIME))
        return;
    const EventPlace *places = tally->analysis->places->of_event;
    ThreadCalls *threads = memory_zeroed(model->trace->threads.count, sizeof *threads);
    Gaps gaps = {.tally = tally};
    MODEL_FOR_EACH (i, event, node, model, host) {
        ThreadCalls *calls = &threads[event->thread];
        /* A program polls any number of times, and a driver call may lie inside a runtime call. */
        if (event->type != EVENT_RUNTIME || node->share == SHARE_OF_NONE ||
            model_call_kind(model, event) == CALL_POLL ||
            (calls->last.counts && event->start_ns < calls->last.end_ns))
            continue;
        Call call = {(CallId)places[i].subject << 32 | event->name, event->end_ns, node->step,
                     counts_in_share(model, node->step)};
        if (calls->last.counts && call.counts && !is_paused(model, calls->last.end_ns, event->start_ns))
            add_gap(&gaps, &calls->last, call.id, event->start_ns, call.step);
        else
            close_last_step(&gaps, calls);
        if (!calls->last.counts || calls->last.step != call.step)
            calls->first_of_step = call.id;
        calls->last = call;
    }
    for (size_t i = 0; i < model->trace->threads.count; i++)
        close_last_step(&gaps, &threads[i]);
    id_map_free(&gaps.rows);
    free(threads);
}

const View gaps_view = {
    .title = "Host code between calls",
    VIEW_COLUMNS(columns),
    .internal = true,
    .only_measured = true,
    .adds_over_steps = true,
    .collect = collect,
};
