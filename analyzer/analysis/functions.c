/* The `functions` table: the program's own native functions as a call tree. A function's figures include
 * those of the functions that it calls. The tree comes from the stacks of the CUDA calls, so it has only the
 * functions that lead to one, and cannot tell how often they were called. */
#include "analysis/tally.h"
#include "base/text.h"
#include "base/trees.h"

#include <stdlib.h>

enum {
    PATH,
    NAME,
    LAUNCHES,
    DEVICE,
    SELF_DEVICE,
    SHARE,
    API_CALLS,
    API,
    SOURCE,
    PARENT,
    DEPTH,
    SHARED,
    POSITION,
    SHOWN
};

static const Column columns[] = {
    [PATH] = {"path", CELL_TEXT, MERGE_KEY, SHOW_IN_DATA},
    [NAME] = {"name", CELL_NAME, MERGE_FIRST, SHOW_ALWAYS},
    [LAUNCHES] = {"launches", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SELF_DEVICE] = {"self_device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [API_CALLS] = {"api_calls", CELL_COUNT, MERGE_SUM, SHOW_IN_DATA},
    [API] = {"api_ns", CELL_TIME, MERGE_SUM, SHOW_IF_ROOM},
    [SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [PARENT] = {"parent", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [DEPTH] = {"depth", CELL_ID, MERGE_FIRST, SHOW_IN_DATA},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [POSITION] = {"position", CELL_ID, MERGE_DERIVED, SHOW_NEVER},
    [SHOWN] = {"shown", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
};

enum {
    BRIEF_ROWS = 8,
    DEEPEST_LEVEL = 256
};

/* A function under one chain of callers. Callers come before those that they call. */
typedef struct {
    uint32_t parent, depth, row;
    NameId name, source;
    int64_t api_calls, launches, device_ns, self_device_ns, shared_ns, api_ns;
} Function;

typedef struct {
    ARRAY(Function) functions;
    uint32_t *of_call_site; /* NONE for a stack without native frames */
} CallTree;

static CallTree call_tree_of(const Model *model)
{
    const StackTables *stacks = &model->trace->stacks;
    CallTree tree = {.of_call_site = memory_new(stacks->call_sites.count, sizeof *tree.of_call_site)};
    IdMap children = {0};
    for (size_t i = 0; i < stacks->call_sites.count; i++) {
        const StackFrame *frame = stack_tables_frame_at(stacks, i);
        uint32_t caller = stacks->call_sites.items[i].caller;
        uint32_t parent = tree.of_call_site[i] = caller == NONE ? NONE : tree.of_call_site[caller];
        uint32_t depth = parent == NONE ? 0 : tree.functions.items[parent].depth + 1;
        if (frame->binary == NO_NAME || depth > DEEPEST_LEVEL)
            continue;
        uint32_t *known = id_map_at(&children, parent, frame->function);
        if (*known == NONE) {
            *known = tree.functions.count;
            *array_push(&tree.functions) = (Function){.parent = parent,
                                                      .depth = depth,
                                                      .name = frame->function,
                                                      .source = model_line_at(model, caller).source};
        }
        tree.of_call_site[i] = *known;
    }
    id_map_free(&children);
    return tree;
}

static Function *function_at(const CallTree *tree, uint32_t call_site)
{
    uint32_t index = call_site == NONE ? NONE : tree->of_call_site[call_site];
    return index < tree->functions.count ? &tree->functions.items[index] : NULL;
}

static void add_calls(const Model *model, CallTree *tree)
{
    const Trace *trace = model->trace;
    MODEL_FOR_EACH (i, event, node, model, host) {
        Function *function =
            event->type == EVENT_RUNTIME ? function_at(tree, trace_call_site_of(trace, event)) : NULL;
        if (!function || !model_counts(model, node))
            continue;
        function->api_calls++;
        function->api_ns = value_add(function->api_ns, event->end_ns - event->start_ns);
    }
}

static void add_device_events(const Model *model, CallTree *tree)
{
    MODEL_FOR_EACH (i, event, node, model, device) {
        Function *function = function_at(tree, model_call_site_of(model, device_node_call(node)));
        if (!function || !model_counts(model, node))
            continue;
        int64_t time_ns = model_device_ns(model, i);
        function->launches += event->type == EVENT_KERNEL;
        function->device_ns = function->self_device_ns = value_add(function->self_device_ns, time_ns);
        function->shared_ns =
            value_add(function->shared_ns, counts_in_share(model, node->step) ? time_ns : 0);
    }
}

static void add_to_callers(CallTree *tree)
{
    for (size_t i = tree->functions.count; i-- > 0;) {
        const Function *function = &tree->functions.items[i];
        if (function->parent == NONE)
            continue;
        Function *caller = &tree->functions.items[function->parent];
        caller->api_calls += function->api_calls;
        caller->launches += function->launches;
        caller->device_ns = value_add(caller->device_ns, function->device_ns);
        caller->shared_ns = value_add(caller->shared_ns, function->shared_ns);
        caller->api_ns = value_add(caller->api_ns, function->api_ns);
    }
}

static void add_row(Tally *tally, const CallTree *tree, Function *function)
{
    const char *name = model_name(tally->model, function->name);
    const char *parent = function->parent == NONE
                             ? NULL
                             : tally_row(tally, tree->functions.items[function->parent].row)[PATH].text;
    char *path = parent ? memory_format("%s > %s", parent, name) : memory_format("%s", name);
    Cell *row = tally_keyed(tally, NOWHERE, (Cell[]){{.text = path}});
    free(path);
    function->row = tally_index_of(tally, row);
    row[NAME].text = table_text(tally->table, name);
    row[PARENT].text = parent;
    row[SOURCE] = tally_name_cell(tally, function->source);
    row[DEPTH].integer = function->depth;
    row[API_CALLS].integer = function->api_calls;
    row[LAUNCHES].integer = function->launches;
    row[API].integer = function->api_ns;
    tally_add_device_time(tally, &row[DEVICE], function->device_ns);
    tally_add_device_time(tally, &row[SELF_DEVICE], function->self_device_ns);
    tally_add_device_time(tally, &row[SHARED], function->shared_ns);
}

/* The functions of a Python program are in `lines`. */
static void collect(Tally *tally, const Model *model)
{
    if (model->call_sites || model->trace->stacks.call_sites.count == 0)
        return;
    CallTree tree = call_tree_of(model);
    add_calls(model, &tree);
    add_device_events(model, &tree);
    add_to_callers(&tree);
    ARRAY_FOR_EACH (function, &tree.functions)
        if (function->api_calls > 0 || function->launches > 0 || function->device_ns > 0)
            add_row(tally, &tree, function);
    array_free(&tree.functions);
    free(tree.of_call_site);
}

static void derive(Cell row[], const RunTotals *totals)
{
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
}

static Cell *own_cells(const Table *table, size_t row)
{
    return view_own_cells(VIEW_functions, table, row);
}

/* No function has more time than its caller, so callers come first. */
static int by_time_and_depth(const void *left, const void *right, void *table)
{
    const Cell *a = own_cells(table, *(const uint32_t *)left),
               *b = own_cells(table, *(const uint32_t *)right);
    int order = value_order(&b[DEVICE].integer, &a[DEVICE].integer);
    order = order ? order : value_order(&a[DEPTH].integer, &b[DEPTH].integer);
    return order ? order : text_order(a[PATH].text, b[PATH].text);
}

static uint32_t row_of_caller(Table *table, size_t row)
{
    Cell keys[MOST_COLUMNS];
    memcpy(keys, table_row(table, row), table->key_count * sizeof *keys);
    keys[table->key_count - 1] = own_cells(table, row)[PARENT];
    return keys[table->key_count - 1].text ? table_find_keys(table, keys, table->key_count) : NONE;
}

/* Puts each function under its caller, with the most device time first. The default report shows those with
 * the most. */
static void arrange(Table *table)
{
    size_t count = table->row_count;
    uint32_t *rows = memory_new(count, sizeof *rows), *parents = memory_new(count, sizeof *parents);
    uint32_t *ranks = memory_new_indexes(count);
    for (size_t row = 0; row < count; row++)
        rows[row] = row;
    qsort_r(rows, count, sizeof *rows, by_time_and_depth, table);
    for (size_t i = 0; i < count; i++) {
        uint32_t caller = row_of_caller(table, rows[i]);
        parents[i] = caller == NONE ? NONE : ranks[caller];
        ranks[rows[i]] = i;
    }
    uint32_t *positions = tree_preorder(parents, count);
    for (size_t i = 0; i < count; i++) {
        Cell *row = own_cells(table, rows[i]);
        row[POSITION].integer = positions[i];
        row[SHOWN].integer = i < BRIEF_ROWS && row[DEVICE].integer > 0;
    }
    free(positions);
    free(ranks);
    free(parents);
    free(rows);
}

const View functions_view = {
    .title = "Functions",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_TREE,
    .order = {"position"},
    .cpu_order = {"api_ns"},
    .gpu_order = {"device_ns"},
    .brief_rows = BRIEF_ROWS,
    .nonzero_columns = {"shown"},
    .collect = collect,
    .derive = derive,
    .derive_from_all_rows = arrange,
};
