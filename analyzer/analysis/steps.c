/* The `steps` table: a row for each step of each rank. */
#include "analysis/device/step_flops.h"
#include "analysis/graph/pace.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "model/serving_steps.h"

#include <stdlib.h>

enum {
    RANK,
    START,
    POSITION,
    STEP,
    KIND,
    REQUESTS,
    TOKENS,
    LATENCY,
    CPU,
    WALL,
    DEVICE,
    KERNELS,
    MFU,
    FLOPS,
    NO_FORMULA,
    ROUND
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    /* Numbers can repeat, as when each epoch counts from 0, and those are different steps. */
    [START] = {"start", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [POSITION] = {"position", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [STEP] = {"step", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [KIND] = {"kind", CELL_TEXT, MERGE_FIRST, SHOW_IF_NONZERO},
    [REQUESTS] = {"requests", CELL_COUNT, MERGE_FIRST, SHOW_IF_NONZERO},
    [TOKENS] = {"tokens", CELL_COUNT, MERGE_FIRST, SHOW_IF_NONZERO},
    [LATENCY] = {"latency_ns", CELL_TIME, MERGE_FIRST, SHOW_IF_NONZERO},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [WALL] = {"wall_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [KERNELS] = {"kernels", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    [MFU] = {"mfu", CELL_SHARE, MERGE_FIRST, SHOW_ALWAYS},
    [FLOPS] = {"flops", CELL_FLOPS, MERGE_FIRST, SHOW_IF_ROOM},
    [NO_FORMULA] = {"kernel_time_with_no_formula", CELL_SHARE, MERGE_FIRST, SHOW_IF_ROOM},
    [ROUND] = {"round", CELL_ID, MERGE_FIRST, SHOW_NEVER},
};

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    keys[RANK].integer = model->trace->rank;
    keys[START].integer = model->steps.items[id].start_ns;
    keys[POSITION].integer = model->steps_before + (int64_t)id;
    keys[STEP].integer = model->steps.items[id].number;
}

static void add_flops(Cell row[], const StepFlops *step)
{
    row[MFU].real = step_flops_mfu(step);
    row[FLOPS].integer = step_flops_are_known(step) ? step->flops : UNKNOWN;
    row[NO_FORMULA] = share_of((Cell){.integer = step->no_formula_ns}, step->kernel_ns);
}

static void add_batch(Cell row[], const ServingLabel *label, const StepPace *pace)
{
    row[REQUESTS].integer = label->requests;
    row[TOKENS].integer = label->tokens;
    row[LATENCY].integer = pace->latency_ns;
}

static void collect(Tally *tally, const Model *model)
{
    if (model->steps.count == 0)
        return;
    const StepFlops *flops = rank_step_flops(tally->analysis);
    tally_use_ids(tally, keys_of, model->steps.count);
    uint8_t *kinds = model_step_kinds(model);
    StepPace *paces = model->serving ? pace_of_steps(model) : NULL;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        size_t index = step - model->steps.items;
        Cell *row = tally_at(tally, index, NOWHERE);
        row[KIND].text = table_text(tally->table, step_kind_names[kinds[index]]);
        if (paces && model_label_of(model, index))
            add_batch(row, model_label_of(model, index), &paces[index]);
        row[CPU].integer = step->end_ns - step->start_ns;
        row[WALL].integer = step->wall_ns;
        row[ROUND].integer = step->round;
        tally_add_device_time(tally, &row[DEVICE], 0);
        add_flops(row, &flops[index]);
    }
    free(kinds);
    free(paces);
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        uint32_t step = model->device[i].step;
        if (step == NONE || !model_selects(model, step))
            continue;
        Cell *row = tally_device(tally, step, i);
        tally_add_device_time(tally, &row[DEVICE], event->end_ns - event->start_ns);
        row[KERNELS].integer += event->type == EVENT_KERNEL;
    }
}

const View steps_view = {
    .title = "Steps",
    VIEW_COLUMNS(columns),
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .collect = collect,
};
