/* The tree of modules, with each module's calls, time and FLOPs. A module's figures include its children's.
 */
#include "analysis/framework/calls.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/trees.h"

#include <stdlib.h>

enum {
    NAME,
    MODEL,
    CLASS,
    CALLS,
    PARAMETERS,
    MACS,
    FLOPS,
    CPU,
    DEVICE,
    RATE,
    BACKWARD_CPU,
    BACKWARD_DEVICE,
    BACKWARD_FLOPS,
    UNCOUNTED_CALLS,
    PARENT,
    DEPTH,
    CPU_AVG,
    DEVICE_AVG,
    POSITION,
    UNCOUNTED_BACKWARD
};

static const Column columns[] = {
    [NAME] = {"name", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [MODEL] = {"model", CELL_TEXT, MERGE_KEY, SHOW_IN_DATA},
    [CLASS] = {"class", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [PARAMETERS] = {"parameters", CELL_COUNT, MERGE_MAX, SHOW_IF_NONZERO},
    [MACS] = {"macs", CELL_MACS, MERGE_SUM, SHOW_IN_DATA},
    [FLOPS] = {"flops", CELL_FLOPS, MERGE_SUM, SHOW_IF_NONZERO},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [RATE] = {"flops_per_s", CELL_FLOP_RATE, MERGE_DERIVED, SHOW_IF_ROOM},
    [BACKWARD_CPU] = {"backward_cpu_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [BACKWARD_DEVICE] = {"backward_device_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [BACKWARD_FLOPS] = {"backward_flops", CELL_FLOPS, MERGE_SUM, SHOW_IN_DATA},
    [UNCOUNTED_CALLS] = {"uncounted_calls", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    [PARENT] = {"parent", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [DEPTH] = {"depth", CELL_ID, MERGE_FIRST, SHOW_IN_DATA},
    [CPU_AVG] = {"avg_cpu_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [DEVICE_AVG] = {"avg_device_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [POSITION] = {"position", CELL_ID, MERGE_MIN, SHOW_NEVER},
    [UNCOUNTED_BACKWARD] = {"uncounted_backward_calls", CELL_COUNT, MERGE_SUM, SHOW_IN_DATA},
};

enum {
    MOST_CONTAINERS = 64 /* the most levels of the tree that are searched between a module and its caller */
};

typedef struct {
    Tally *tally;
    const ModuleCalls *found;
    uint32_t *positions;
    IdMap open_call; /* (module, thread) -> the host event of the last call that was charged to it */
    IdMap rows;      /* a cache of each module's row; for each thread and step too, if --by asks for them */
} Collector;

/* Returns each module's position in a preorder walk of the tree. The caller frees the result. */
static uint32_t *tree_positions(const ModuleCalls *found)
{
    size_t count = found->tree.modules.count;
    uint32_t *parents = memory_new(count, sizeof *parents);
    for (size_t i = 0; i < count; i++)
        parents[i] = found->tree.modules.items[i].parent;
    uint32_t *positions = tree_preorder(parents, count);
    free(parents);
    return positions;
}

static Cell *row_of(Collector *collector, uint32_t index, Where where)
{
    Tally *tally = collector->tally;
    uint64_t split = (uint64_t)(tally->splits & BY(THREAD) ? where.thread : NONE) << 32 |
                     (tally->splits & BY(STEP) ? where.step : NONE);
    uint32_t *known = id_map_at(&collector->rows, index, split);
    if (*known != NONE)
        return tally_row(tally, *known);
    const TreeModule *modules = collector->found->tree.modules.items, *module = &modules[index];
    Cell *row =
        tally_keyed(tally, where, (Cell[]){{.text = module->name}, {.text = modules[module->root].name}});
    *known = tally_index_of(tally, row);
    row[CLASS].text = table_text(tally->table, module->class_name);
    row[PARENT].text = module->parent == NONE ? NULL : table_text(tally->table, modules[module->parent].name);
    row[DEPTH].integer = module->depth;
    cell_raise(&row[PARAMETERS], module->parameters);
    cell_lower(&row[POSITION], collector->positions[index]);
    tally_add_device_time(tally, &row[DEVICE], 0);
    tally_add_device_time(tally, &row[BACKWARD_DEVICE], 0);
    return row;
}

/* Whether this call runs inside another call that the module was already charged for, as in a recursion. */
static bool is_charged_already(Collector *collector, uint32_t module, const ModuleCall *call)
{
    const HostEvent *events = collector->tally->model->trace->host.items, *event = &events[call->event];
    uint32_t *last = id_map_at(&collector->open_call, module, event->thread);
    if (*last != NONE && call->caller != NONE && event->start_ns < events[*last].end_ns)
        return true;
    *last = call->event;
    return false;
}

/* A call outside the selected steps adds no host time. It can still have device work in those steps, if a
 * CUDA graph was captured during the call. */
static void charge(Collector *collector, uint32_t module, const ModuleCall *call, bool selected)
{
    Tally *tally = collector->tally;
    Cell *row = row_of(collector, module, where_on_host(tally->model, call->event));
    ModuleCost forward = call->cost[PASS_FORWARD], backward = call->cost[PASS_BACKWARD], both = forward;
    cost_add(&both, backward);
    tally_add_device_time(tally, &row[DEVICE], both.device_ns);
    tally_add_device_time(tally, &row[BACKWARD_DEVICE], backward.device_ns);
    cell_add(&row[CPU], selected ? both.cpu_ns : 0);
    cell_add(&row[BACKWARD_CPU], selected ? backward.cpu_ns : 0);
    cell_add(&row[MACS], forward.macs);
    cell_add(&row[FLOPS], forward.flops);
    cell_add(&row[UNCOUNTED_CALLS], forward.uncounted);
    cell_add(&row[BACKWARD_FLOPS], backward.flops);
    cell_add(&row[UNCOUNTED_BACKWARD], backward.uncounted);
}

static bool is_ancestor(const ModuleCalls *found, uint32_t above, uint32_t module)
{
    for (int i = 0; i < MOST_CONTAINERS && module != NONE && module != above; i++)
        module = found->tree.modules.items[module].parent;
    return module == above;
}

/* A call is also charged to the containers between its module and its caller, such as a ModuleList, which is
 * never called itself. A module that two parents share is listed under the first parent, but that parent is
 * not charged for the second parent's calls. */
static void add_call(Collector *collector, const ModuleCall *call)
{
    const Model *model = collector->tally->model;
    const ModuleCalls *found = collector->found;
    bool selected = model_counts(model, &model->host[call->event]);
    if (!selected && call->cost[PASS_FORWARD].device_ns <= 0 && call->cost[PASS_BACKWARD].device_ns <= 0)
        return;
    row_of(collector, call->module, where_on_host(model, call->event))[CALLS].integer += selected;
    uint32_t caller = call->caller == NONE ? NONE : found->calls.items[call->caller].module;
    bool is_shared = caller != NONE && !is_ancestor(found, caller, call->module);
    uint32_t module = call->module;
    for (int i = 0; i < MOST_CONTAINERS && module != NONE && module != caller; i++) {
        if ((i > 0 && is_shared && found->tree.modules.items[module].is_called) ||
            is_charged_already(collector, module, call))
            break;
        charge(collector, module, call, selected);
        module = found->tree.modules.items[module].parent;
    }
}

static void collect(Tally *tally, const Model *model)
{
    (void)model;
    Collector collector = {.tally = tally, .found = rank_module_calls(tally->analysis)};
    if (!collector.found)
        return;
    bool counts = rank_counting(tally->analysis) != NULL;
    collector.positions = tree_positions(collector.found);
    for (size_t i = 0; i < collector.found->tree.modules.count && !(tally->splits & BY_HOST); i++)
        row_of(&collector, i, NOWHERE);
    ARRAY_FOR_EACH (call, &collector.found->calls)
        add_call(&collector, call);
    for (size_t i = 0; i < tally->table->row_count && !counts; i++) {
        Cell *row = tally_row(tally, i);
        row[MACS] = row[FLOPS] = row[BACKWARD_FLOPS] = row[UNCOUNTED_CALLS] = row[UNCOUNTED_BACKWARD] =
            cell_unknown(CELL_COUNT);
    }
    id_map_free(&collector.open_call);
    id_map_free(&collector.rows);
    free(collector.positions);
}

static int64_t forward_part(Cell both, Cell backward)
{
    return both.integer == UNKNOWN ? UNKNOWN : both.integer - backward.integer;
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    if (row[UNCOUNTED_CALLS].integer > 0 && row[FLOPS].integer == 0)
        row[MACS].integer = row[FLOPS].integer = UNKNOWN;
    if (row[UNCOUNTED_BACKWARD].integer > 0 && row[BACKWARD_FLOPS].integer == 0)
        row[BACKWARD_FLOPS].integer = UNKNOWN;
    row[RATE].real = counting_rate(row[FLOPS].integer, forward_part(row[CPU], row[BACKWARD_CPU]),
                                   forward_part(row[DEVICE], row[BACKWARD_DEVICE]));
    row[CPU_AVG] = cell_average(row[CPU], row[CALLS].integer);
    row[DEVICE_AVG] = cell_average(row[DEVICE], row[CALLS].integer);
}

const View modules_view = {
    .title = "Modules",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_TREE,
    .splits = BY_HOST,
    .order = {"position"},
    .cpu_order = {"cpu_ns", "avg_cpu_ns"},
    .gpu_order = {"device_ns", "avg_device_ns"},
    .collect = collect,
    .derive = derive,
};
