#include "analysis/ranks/rank_phases.h"

#include "analysis/tally.h"

enum {
    RANK,
    DEVICE,
    PHASE,
    TIME,
    JUDGED_STEPS /* Until the stretches are joined, TIME is the total of this many steps. */
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PHASE] = {"phase", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [TIME] = {"time_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [JUDGED_STEPS] = {"judged_steps", CELL_COUNT, MERGE_COMPARED, SHOW_NEVER},
};

PhaseRow rank_phases_row(const Table *table, size_t row)
{
    const Cell *cells = table_row(table, row);
    const char *names[PHASE_COUNT];
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        names[phase] = event_type_name(phase);
    int phase = cell_choice(cells[PHASE], names, PHASE_COUNT);
    return (PhaseRow){cells[RANK].integer, cells[DEVICE].integer, phase < PHASE_COUNT ? phase : NO_PHASE,
                      value_max(cells[TIME].integer, 0)};
}

int64_t phase_times_excess_ns(const PhaseTimes *own, const PhaseTimes *usual)
{
    int64_t compute_ns = 0, host_ns = 0;
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        compute_ns = value_add(compute_ns, own->compute_ns[phase] - usual->compute_ns[phase]);
        if (phase != NO_PHASE)
            host_ns = value_add(host_ns, own->host_ns[phase] - usual->host_ns[phase]);
    }
    return value_max(value_max(compute_ns, host_ns), 0);
}

typedef struct {
    const Model *model;
    uint32_t left_out; /* the first selected step, if there are more; otherwise NONE */
    int64_t count;     /* of the other selected steps */
} JudgedSteps;

static JudgedSteps judged_steps(const Model *model)
{
    JudgedSteps steps = {.model = model, .left_out = NONE};
    for (uint32_t i = model->steps.count; i-- > 0;) {
        steps.count += model->steps.items[i].selected;
        steps.left_out = model->steps.items[i].selected ? i : steps.left_out;
    }
    if (model->trace->stretch.is_part && (steps.count == 0 || model->steps_before + steps.left_out > 0))
        return (JudgedSteps){model, NONE, steps.count};
    return steps.count > 1 ? (JudgedSteps){model, steps.left_out, steps.count - 1}
                           : (JudgedSteps){model, NONE, 1};
}

static bool is_judged(const JudgedSteps *steps, uint32_t step)
{
    return counts_in_share(steps->model, step) && model_selects(steps->model, step) &&
           (step == NONE || step != steps->left_out);
}

static void add_spans(const JudgedSteps *steps, int64_t host_ns[])
{
    const Model *model = steps->model;
    int64_t reach_ns[PHASE_COUNT];
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        reach_ns[phase] = UNKNOWN;
    for (uint32_t i = 0; i < model->steps.count; i++)
        if (is_judged(steps, i))
            host_ns[NO_PHASE] = value_add(host_ns[NO_PHASE], model->steps.items[i].wall_ns);
    ARRAY_FOR_EACH (span, &model->phases) {
        if (span->share != SHARE_OWN || !is_judged(steps, span->step))
            continue;
        host_ns[span->phase] += range_cover(&reach_ns[span->phase], span->start_ns, span->end_ns);
        host_ns[NO_PHASE] =
            value_add(host_ns[NO_PHASE], -range_cover(&reach_ns[NO_PHASE], span->start_ns, span->end_ns));
    }
}

static void subtract_waits(const JudgedSteps *steps, int64_t host_ns[])
{
    const Model *model = steps->model;
    MODEL_FOR_EACH (i, event, node, model, host)
        if ((call_kind_may_block(model_call_kind(model, event)) ||
             (event->type == EVENT_COMMUNICATION &&
              model_name_is(model, event->name, NAME_HOST_COLLECTIVE))) &&
            node->share == SHARE_OWN && is_judged(steps, node->step))
            host_ns[node->phase] = value_add(host_ns[node->phase], event->start_ns - event->end_ns);
}

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    size_t stream = id / PHASE_COUNT;
    keys[RANK].integer = model->trace->rank;
    keys[DEVICE].integer =
        stream < model->trace->streams.count ? model->trace->streams.items[stream].device : UNKNOWN;
    keys[PHASE].text = id % PHASE_COUNT == NO_PHASE ? "other" : event_type_name(id % PHASE_COUNT);
}

static void divide_by_steps(ViewId id, Table *table)
{
    (void)id;
    int64_t steps = 1;
    for (size_t row = 0; row < table->row_count; row++)
        steps = value_max(steps, table_row(table, row)[JUDGED_STEPS].integer);
    for (size_t row = 0; row < table->row_count; row++)
        table_row(table, row)[TIME] = cell_average(table_row(table, row)[TIME], steps);
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_COMMUNICATION) && !model->kernels_communicate)
        return;
    /* An id is a stream and a phase. The host comes after the last stream. */
    size_t host_id = model->trace->streams.count * PHASE_COUNT;
    tally_use_ids(tally, keys_of, host_id + PHASE_COUNT);
    JudgedSteps steps = judged_steps(model);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (!node->communicates && !(event->flags & DEVICE_UNTIMED) && node->share == SHARE_OWN &&
            is_judged(&steps, node->step))
            cell_add(&tally_at(tally, (uint64_t)event->stream * PHASE_COUNT + node->phase, NOWHERE)[TIME],
                     event->end_ns - event->start_ns);
    int64_t host_ns[PHASE_COUNT] = {0};
    add_spans(&steps, host_ns);
    subtract_waits(&steps, host_ns);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (host_ns[phase] > 0)
            tally_at(tally, host_id + phase, NOWHERE)[TIME].integer = host_ns[phase];
    for (size_t row = 0; row < tally->table->row_count; row++)
        tally_row(tally, row)[JUDGED_STEPS].integer = steps.count;
    if (!model->trace->stretch.is_part)
        divide_by_steps(VIEW_rank_phases, tally->table);
}

const View rank_phases_view = {
    .title = "Each rank's work in each phase",
    VIEW_COLUMNS(columns),
    .internal = true,
    .summed_over_time = {"time_ns"},
    .finish_stretches = divide_by_steps,
    .needs_steps = true,
    .collect = collect,
};
