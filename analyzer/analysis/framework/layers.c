/* The `layers` table: the tree of `modules`, with the repeated layers summed. Two modules are merged if their
 * parents are, if they have the same class, and if their names differ only in a number.
 *
 * Example: "layers.0.mlp" and "layers.1.mlp" become "layers.*.mlp". torch.profiler names a module by its
 * class and a number, so there all the Linear modules of one parent become "Linear". */
#include "analysis/framework/counting.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/scope_paths.h"
#include "base/text.h"
#include "base/trees.h"
#include "table/order.h"

#include <stdlib.h>

enum {
    NUMBER,
    LABEL,
    CLASS,
    MODULES,
    CALLS,
    DEVICE,
    SHARE,
    SELF_DEVICE,
    CPU,
    FLOPS,
    RATE,
    NAME,
    PARENT,
    DEPTH,
    PARENT_ROW,
    WEIGHT, /* the device's time, or the host's in a run that has none */
    POSITION,
    HEAVY,
    SHOWN,
};

static const Column columns[] = {
    [NUMBER] = {"number", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [LABEL] = {"layer", CELL_NAME, MERGE_DERIVED, SHOW_ALWAYS},
    [CLASS] = {"class", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [MODULES] = {"modules", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_IF_ROOM},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_NONZERO},
    [SHARE] = {"share_of_model", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [SELF_DEVICE] = {"self_device_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [FLOPS] = {"flops", CELL_FLOPS, MERGE_DERIVED, SHOW_IF_ROOM},
    [RATE] = {"flops_per_s", CELL_FLOP_RATE, MERGE_DERIVED, SHOW_IF_ROOM},
    [NAME] = {"name", CELL_TEXT, MERGE_DERIVED, SHOW_IN_DATA},
    [PARENT] = {"parent", CELL_TEXT, MERGE_DERIVED, SHOW_IN_DATA},
    [DEPTH] = {"depth", CELL_ID, MERGE_DERIVED, SHOW_IN_DATA},
    [PARENT_ROW] = {"parent_row", CELL_ID, MERGE_DERIVED, SHOW_NEVER},
    [WEIGHT] = {"weight", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
    [POSITION] = {"position", CELL_ID, MERGE_DERIVED, SHOW_NEVER},
    [HEAVY] = {"heavy", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
    [SHOWN] = {"shown", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
};

enum {
    BRIEF_ROWS = 6,
    WRAPPER_OWN_DIVISOR = 20,
    LONGEST_NAME = 400 /* a deeper layer's name starts afresh */
};

typedef struct {
    Table *table;
    const Table *modules;
    IdMap of_module; /* (model, name) -> a row of `table` */
    IdMap children;  /* (parent's row and label, class) -> a row of `table` */
    Names labels;
} LayerTree;

static uint32_t *layer_of_module(LayerTree *tree, size_t module, const char *column)
{
    return id_map_at(&tree->of_module, (uintptr_t)table_cell(tree->modules, module, "model").text,
                     (uintptr_t)table_cell(tree->modules, module, column).text);
}

static uint32_t add_layer(Table *table, uint32_t parent, const char *label, const char *class_name)
{
    size_t index = table_find_or_add(table, (Cell[]){{.integer = table->row_count}});
    Cell *row = table_row(table, index);
    const Cell *above = parent == NONE ? NULL : table_row(table, parent);
    bool continues = above && above[DEPTH].integer > 0 && strlen(above[NAME].text) < LONGEST_NAME;
    char *name = continues ? memory_format("%s.%s", above[NAME].text, label) : memory_format("%s", label);
    row[NAME].text = table_text(table, name);
    char *shown =
        above && text_equal(label, "*") ? memory_format("%.*s.*", LONGEST_NAME, above[LABEL].text) : NULL;
    row[LABEL].text = table_text(table, shown ? shown : label);
    free(shown);
    free(name);
    row[CLASS].text = table_text(table, class_name);
    row[PARENT].text = above ? above[NAME].text : NULL;
    row[DEPTH].integer = above ? above[DEPTH].integer + 1 : 0;
    row[PARENT_ROW].integer = parent;
    return index;
}

static uint32_t find_layer(LayerTree *tree, size_t module)
{
    const char *name = table_cell(tree->modules, module, "name").text,
               *class_name = table_cell(tree->modules, module, "class").text;
    const char *parent_name = table_cell(tree->modules, module, "parent").text;
    uint32_t parent = parent_name ? *layer_of_module(tree, module, "parent") : NONE;
    char *label = scope_label_of_all_layers(name ? name : "", parent_name, class_name);
    uint32_t *layer = id_map_at(&tree->children, (uint64_t)parent << 32 | names_add(&tree->labels, label),
                                (uintptr_t)class_name);
    if (*layer == NONE)
        *layer = add_layer(tree->table, parent, label, class_name);
    free(label);
    table_row(tree->table, *layer)[MODULES].integer++;
    return *layer;
}

static void add_known(Cell *sum, Cell amount)
{
    if (amount.integer != UNKNOWN)
        cell_add(sum, value_max(amount.integer, 0));
}

/* --by gives a module several rows. */
static void add_module(LayerTree *tree, size_t module)
{
    uint32_t layer = *layer_of_module(tree, module, "name");
    if (layer == NONE) {
        layer = find_layer(tree, module);
        *layer_of_module(tree, module, "name") = layer;
    }
    Cell *row = table_row(tree->table, layer);
    add_known(&row[CALLS], table_cell(tree->modules, module, "calls"));
    add_known(&row[CPU], table_cell(tree->modules, module, "cpu_ns"));
    add_known(&row[DEVICE], table_cell(tree->modules, module, "device_ns"));
    add_known(&row[FLOPS], table_cell(tree->modules, module, "flops"));
    add_known(&row[FLOPS], table_cell(tree->modules, module, "backward_flops"));
}

static int compare_depths(const void *left, const void *right, void *context)
{
    const Table *modules = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_depth = table_cell(modules, a, "depth").integer,
            b_depth = table_cell(modules, b, "depth").integer;
    return a_depth != b_depth ? value_order(&a_depth, &b_depth) : (a > b) - (a < b);
}

/* Parents are added before their children, so a layer's parent is always an earlier row. */
static void add_modules(Table *table, Table *modules)
{
    LayerTree tree = {.table = table, .modules = modules};
    uint32_t *order = memory_new(modules->row_count, sizeof *order);
    for (size_t i = 0; i < modules->row_count; i++)
        order[i] = i;
    qsort_r(order, modules->row_count, sizeof *order, compare_depths, modules);
    for (size_t i = 0; i < modules->row_count; i++)
        add_module(&tree, order[i]);
    free(order);
    id_map_free(&tree.of_module);
    id_map_free(&tree.children);
    names_free(&tree.labels);
}

static Cell *parent_of(const Table *table, const Cell row[])
{
    return row[PARENT_ROW].integer == NONE ? NULL : table_row(table, row[PARENT_ROW].integer);
}

static void measure_layers(Table *table)
{
    bool on_device = false;
    for (size_t i = 0; i < table->row_count; i++)
        on_device |= table_row(table, i)[DEVICE].integer > 0;
    if (on_device)
        table->columns[CPU].show = SHOW_IF_ROOM;
    int64_t all_ns = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = table_row(table, i), *parent = parent_of(table, row);
        row[WEIGHT].integer = value_max(row[on_device ? DEVICE : CPU].integer, 0);
        row[SELF_DEVICE] = row[DEVICE];
        row[RATE].real = counting_rate(row[FLOPS].integer, row[CPU].integer, row[DEVICE].integer);
        if (row[FLOPS].integer == INT64_MAX)
            row[FLOPS].integer = UNKNOWN;
        if (!parent)
            all_ns = value_add(all_ns, row[WEIGHT].integer);
        else if (parent[SELF_DEVICE].integer > 0 && row[DEVICE].integer > 0)
            parent[SELF_DEVICE].integer = value_max(parent[SELF_DEVICE].integer - row[DEVICE].integer, 0);
    }
    for (size_t i = 0; i < table->row_count; i++)
        table_row(table, i)[SHARE] = share_of(table_row(table, i)[WEIGHT], all_ns);
}

/* A wrapper is below the root, and has one child with nearly all of its time. */
static bool is_wrapper(const Table *table, const Cell row[])
{
    int64_t least_ns = row[WEIGHT].integer - row[WEIGHT].integer / WRAPPER_OWN_DIVISOR;
    for (size_t i = 0; row[DEPTH].integer > 0 && row[MODULES].integer == 1 && i < table->row_count; i++)
        if (parent_of(table, table_row(table, i)) == row && table_row(table, i)[WEIGHT].integer >= least_ns)
            return true;
    return false;
}

/* The default report shows only the layers with the most time, and no wrappers. A layer is chosen only after
 * its parent, and not if it has no time, as inside a compiled module. */
static void mark_heaviest(Table *table)
{
    for (int shown = 0, chosen = 0; shown < BRIEF_ROWS && chosen < 2 * BRIEF_ROWS; chosen++) {
        Cell *best = NULL;
        for (size_t i = 0; i < table->row_count; i++) {
            Cell *row = table_row(table, i);
            const Cell *parent = parent_of(table, row);
            if (row[HEAVY].integer <= 0 &&
                (!parent || (parent[HEAVY].integer > 0 && row[WEIGHT].integer > 0)) &&
                (!best || row[WEIGHT].integer > best[WEIGHT].integer))
                best = row;
        }
        if (!best)
            return;
        best[HEAVY].integer = true;
        best[SHOWN].integer = !is_wrapper(table, best);
        shown += best[SHOWN].integer;
    }
}

/* Numbers the rows in preorder, with the heaviest child first. */
static void place_layers(Table *table)
{
    size_t count = table->row_count;
    uint32_t *parents = memory_new(count, sizeof *parents);
    table_sort(table, (int[]){DEPTH, WEIGHT, NAME, CLASS}, 4, 0);
    uint32_t *sorted_row = memory_new(count, sizeof *sorted_row);
    for (size_t i = 0; i < count; i++) {
        Cell *row = table_row(table, i);
        sorted_row[row[NUMBER].integer] = i;
        parents[i] = row[PARENT_ROW].integer == NONE ? NONE : sorted_row[row[PARENT_ROW].integer];
        row[PARENT_ROW].integer = parents[i];
    }
    uint32_t *positions = tree_preorder(parents, count);
    for (size_t i = 0; i < count; i++)
        table_row(table, i)[POSITION].integer = positions[i];
    free(positions);
    free(sorted_row);
    free(parents);
}

static bool labels_are_classes(const Table *table)
{
    for (size_t i = 0; i < table->row_count; i++)
        if (table_row(table, i)[LABEL].text != table_row(table, i)[CLASS].text)
            return false;
    return true;
}

static void conclude(Table *table, MergedTables *merged)
{
    if (merged_rows(merged, VIEW_modules) == 0)
        return;
    add_modules(table, merged->of[VIEW_modules]);
    measure_layers(table);
    place_layers(table);
    mark_heaviest(table);
    if (labels_are_classes(table))
        table->columns[CLASS].show = SHOW_IN_DATA;
}

const View layers_view = {
    .title = "Modules, with repeated layers summed",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_TREE,
    .order = {"position"},
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .brief_rows = BRIEF_ROWS,
    .nonzero_columns = {"shown"},
    .needs = NEEDS(modules),
    .conclude = conclude,
};
