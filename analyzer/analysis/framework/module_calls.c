/* Each call of a module, with the backward work that it caused. */
#include "analysis/framework/calls.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/hash.h"
#include "table/joins.h"

enum {
    RANK,
    ROUND,
    STEP,
    NAME,
    MODEL,
    CALL,
    CPU,
    DEVICE,
    BACKWARD_CPU,
    BACKWARD_DEVICE,
    MACS,
    FLOPS,
    UNCOUNTED_CALLS,
    POSITION
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ROUND] = {"round", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [STEP] = {"step", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [MODEL] = {"model", CELL_TEXT, MERGE_KEY, SHOW_IN_DATA},
    [CALL] = {"call", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [BACKWARD_CPU] = {"backward_cpu_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [BACKWARD_DEVICE] = {"backward_device_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [MACS] = {"macs", CELL_MACS, MERGE_SUM, SHOW_IN_DATA},
    [FLOPS] = {"flops", CELL_FLOPS, MERGE_SUM, SHOW_IF_NONZERO},
    [UNCOUNTED_CALLS] = {"uncounted_calls", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    [POSITION] = {"position", CELL_ID, MERGE_MIN, SHOW_NEVER},
};

static void fill(const Tally *tally, Cell row[], const ModuleCall *call, bool counts)
{
    ModuleCost forward = call->cost[PASS_FORWARD], backward = call->cost[PASS_BACKWARD];
    row[CPU].integer = value_add(forward.cpu_ns, backward.cpu_ns);
    row[BACKWARD_CPU].integer = backward.cpu_ns;
    tally_add_device_time(tally, &row[DEVICE], value_add(forward.device_ns, backward.device_ns));
    tally_add_device_time(tally, &row[BACKWARD_DEVICE], backward.device_ns);
    bool known = counts && (forward.flops > 0 || forward.uncounted == 0);
    row[MACS].integer = known ? forward.macs : UNKNOWN;
    row[FLOPS].integer = known ? forward.flops : UNKNOWN;
    row[UNCOUNTED_CALLS].integer = counts ? forward.uncounted : UNKNOWN;
    row[POSITION].integer = ((int64_t)tally->model->trace->stretch.turn << 32) + call->event;
}

/* Numbers each module's calls from 0 in each step. A module is known by its name and its root's name, because
 * several processes of one rank may define the same module. */
typedef struct {
    Names names;
    IdMap last_numbers;
} CallNumbers;

static uint32_t next_number(CallNumbers *numbers, const Cell keys[], uint32_t step)
{
    uint64_t root = names_add(&numbers->names, keys[MODEL].text);
    uint64_t module = root << 32 | names_add(&numbers->names, keys[NAME].text);
    return ++*id_map_at(&numbers->last_numbers, module, step); /* a new entry is NONE, which wraps to 0 */
}

static Cell *row_of(Tally *tally, const ModuleTree *tree, const ModuleCall *call, CallNumbers *numbers)
{
    const Model *model = tally->model;
    uint32_t step = model->host[call->event].step;
    const TreeModule *module = &tree->modules.items[call->module];
    Cell keys[CALL + 1] = {[RANK].integer = model->trace->rank,
                           [ROUND].integer = step == NONE ? UNKNOWN : model->steps.items[step].round,
                           [STEP].integer = step == NONE ? UNKNOWN : model->steps.items[step].number,
                           [NAME].text = module->name,
                           [MODEL].text = tree->modules.items[module->root].name};
    keys[CALL].integer = next_number(numbers, keys, step);
    return tally_keyed(tally, where_on_host(model, call->event), keys);
}

static void collect(Tally *tally, const Model *model)
{
    const ModuleCalls *found = rank_module_calls(tally->analysis);
    if (!found)
        return;
    bool counts = rank_counting(tally->analysis) != NULL;
    CallNumbers numbers = {0};
    ARRAY_FOR_EACH (call, &found->calls)
        if (model_counts(model, &model->host[call->event]))
            fill(tally, row_of(tally, &found->tree, call, &numbers), call, counts);
    names_free(&numbers.names);
    id_map_free(&numbers.last_numbers);
}

static bool series_outside_steps(const Table *table, const Cell row[], Cell keys[3])
{
    row = view_own_cells(VIEW_module_calls, table, 0) - table_row(table, 0) + row;
    keys[0] = row[NAME];
    keys[1].integer = row[MODEL].text ? (int64_t)hash_bytes(row[MODEL].text, strlen(row[MODEL].text)) : 0;
    keys[2].integer = 0;
    return row[STEP].integer == UNKNOWN;
}

static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    (void)id;
    table_continue_numbers(*whole, part, table_column(part, "call"), series_outside_steps);
    table_merge(whole, part);
}

const View module_calls_view = {
    .title = "Module calls",
    VIEW_COLUMNS(columns),
    .splits = BY(THREAD),
    .order = {"rank", "position"},
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .merge_stretch = merge_stretch,
    .collect = collect,
};
