#include "page/step_grid.h"

#include "analysis/graph/path.h"
#include "page/json.h"
#include "page/step_label.h"
#include "table/order.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_RANK_GROUPS = 1024,
    MOST_STEP_GROUPS = 1000,
    MOST_CELLS = 16 * 1024,
    LEADERS = 8
};

/* A step's round and number, or 0 and a rank's number. */
typedef struct {
    int64_t round, number;
} AxisKey;

/* The ranks or the steps, in order. If there are too many, each group of `per_group` neighbours shares a
 * cell. */
typedef struct {
    ARRAY(AxisKey) keys;
    IdMap indexes; /* a key -> its index in `keys` */
    size_t per_group, groups;
} Axis;

typedef struct {
    int64_t steps;
    double wall_ns, longest_ns, device_ns;
    double parts[PART_COUNT];
} Sums;

typedef struct {
    Axis ranks, steps;
    Sums *cells;
} Grid;

/* Where a row of a table goes in the grid. */
typedef struct {
    AxisKey rank, step;
} RowKey;

/* The critical_path table, and the indexes of its columns. */
typedef struct {
    const Table *table;
    size_t row_count; /* 0 if there is no table */
    int rank, round, step, position, part, time;
} PathTable;

static PathTable path_table_of(const Table *table)
{
    if (!table)
        return (PathTable){0};
    return (PathTable){table,
                       table->row_count,
                       table_column(table, "rank"),
                       table_column(table, "round"),
                       table_column(table, "step"),
                       table_column(table, "position"),
                       table_column(table, "part"),
                       table_column(table, "path_ns")};
}

/* A summary of an earlier release has no rounds. Its steps that share a number then share a cell. */
static RowKey key_of_path_row(const PathTable *path, size_t index)
{
    const Cell *row = table_row(path->table, index);
    return (RowKey){{0, row[path->rank].integer},
                    {value_max(row[path->round].integer, 0), row[path->step].integer}};
}

/* The steps table has positions but no rounds. Returns (rank, position) -> a row of that step's path. */
static IdMap index_path_rows(const PathTable *path)
{
    IdMap rows = {0};
    for (size_t i = 0; i < path->row_count; i++) {
        const Cell *row = table_row(path->table, i);
        *id_map_at(&rows, row[path->rank].integer, row[path->position].integer) = i;
    }
    return rows;
}

/* Returns an array parallel to the rows of `steps`. The caller frees it. */
static RowKey *keys_of_steps(const Table *steps, const PathTable *path)
{
    RowKey *keys = memory_new(steps->row_count, sizeof *keys);
    IdMap path_rows = index_path_rows(path);
    for (size_t i = 0; i < steps->row_count; i++) {
        int64_t rank = table_cell(steps, i, "rank").integer;
        uint32_t path_row = id_map_get(&path_rows, rank, table_cell(steps, i, "position").integer);
        int64_t round = path_row == NONE ? 0 : key_of_path_row(path, path_row).step.round;
        keys[i] = (RowKey){{0, rank}, {round, table_cell(steps, i, "step").integer}};
    }
    id_map_free(&path_rows);
    return keys;
}

static void axis_add(Axis *axis, AxisKey key)
{
    uint32_t *index = id_map_at(&axis->indexes, key.round, key.number);
    if (*index == NONE) {
        *index = axis->keys.count;
        *array_push(&axis->keys) = key;
    }
}

static int compare_keys(const void *left, const void *right)
{
    const AxisKey *a = left, *b = right;
    return a->round != b->round ? value_order(&a->round, &b->round) : value_order(&a->number, &b->number);
}

static void axis_group(Axis *axis, size_t most_groups)
{
    if (axis->keys.count > 0)
        qsort(axis->keys.items, axis->keys.count, sizeof *axis->keys.items, compare_keys);
    ARRAY_FOR_EACH (key, &axis->keys)
        *id_map_at(&axis->indexes, key->round, key->number) = key - axis->keys.items;
    axis->per_group = value_max(1, (axis->keys.count + most_groups - 1) / most_groups);
    axis->groups = value_max(1, (axis->keys.count + axis->per_group - 1) / axis->per_group);
}

static void put_rank(FILE *out, AxisKey key)
{
    json_put_integer(out, key.number);
}

static void put_step(FILE *out, AxisKey key)
{
    json_put_text(out, key.number == UNKNOWN ? NULL : step_label(key.round, key.number).text);
}

/* Writes each group's first and last key. */
static void axis_write(FILE *out, const char *name, const Axis *axis, void (*put_key)(FILE *, AxisKey))
{
    fprintf(out, "\"%s\":[", name);
    for (size_t first = 0; first < axis->keys.count; first += axis->per_group) {
        fputs(first ? ",[" : "[", out);
        put_key(out, axis->keys.items[first]);
        fputc(',', out);
        put_key(out, axis->keys.items[value_min(first + axis->per_group, axis->keys.count) - 1]);
        fputc(']', out);
    }
    fputs("],", out);
}

static void axis_free(Axis *axis)
{
    array_free(&axis->keys);
    id_map_free(&axis->indexes);
}

/* Returns a grid of empty cells, with a place for each of the keys. */
static Grid grid_new(const RowKey keys[], size_t count)
{
    Grid grid = {0};
    for (size_t i = 0; i < count; i++) {
        axis_add(&grid.ranks, keys[i].rank);
        axis_add(&grid.steps, keys[i].step);
    }
    axis_group(&grid.ranks, MOST_RANK_GROUPS);
    axis_group(&grid.steps, value_min(MOST_STEP_GROUPS, MOST_CELLS / grid.ranks.groups));
    grid.cells = memory_zeroed(grid.ranks.groups * grid.steps.groups, sizeof *grid.cells);
    return grid;
}

/* Returns NULL if the grid has no such rank or step. */
static Sums *cell_at(const Grid *grid, RowKey key)
{
    uint32_t row = id_map_get(&grid->ranks.indexes, key.rank.round, key.rank.number);
    uint32_t column = id_map_get(&grid->steps.indexes, key.step.round, key.step.number);
    if (row == NONE || column == NONE)
        return NULL;
    return &grid->cells[row / grid->ranks.per_group * grid->steps.groups + column / grid->steps.per_group];
}

static double amount_of(Cell cell)
{
    return cell.integer == UNKNOWN ? NAN : (double)cell.integer;
}

static Grid grid_of_steps(const Table *steps, const PathTable *path)
{
    RowKey *keys = keys_of_steps(steps, path);
    Grid grid = grid_new(keys, steps->row_count);
    int wall = table_column(steps, "wall_ns"), device = table_column(steps, "device_ns");
    for (size_t i = 0; i < steps->row_count; i++) {
        const Cell *row = table_row(steps, i);
        Sums *sums = cell_at(&grid, keys[i]);
        sums->steps++;
        sums->wall_ns += amount_of(row[wall]);
        sums->longest_ns = fmax(sums->longest_ns, amount_of(row[wall]));
        sums->device_ns += amount_of(row[device]);
    }
    free(keys);
    return grid;
}

/* In a run with no steps, each rank has one path for the whole run, and that counts as its only step. */
static Grid grid_of_whole_run(const PathTable *path)
{
    RowKey *keys = memory_new(path->row_count, sizeof *keys);
    for (size_t i = 0; i < path->row_count; i++)
        keys[i] = key_of_path_row(path, i);
    Grid grid = grid_new(keys, path->row_count);
    IdMap seen_ranks = {0};
    for (size_t i = 0; i < path->row_count; i++) {
        Sums *sums = cell_at(&grid, keys[i]);
        uint32_t *seen = id_map_at(&seen_ranks, keys[i].rank.number, 0);
        sums->steps += *seen == NONE;
        *seen = 0;
        sums->wall_ns += amount_of(table_row(path->table, i)[path->time]);
        sums->longest_ns = sums->device_ns = NAN;
    }
    id_map_free(&seen_ranks);
    free(keys);
    return grid;
}

static void add_path_parts(const Grid *grid, const PathTable *path)
{
    for (size_t i = 0; i < path->row_count; i++) {
        Sums *sums = cell_at(grid, key_of_path_row(path, i));
        int part = cell_choice(table_row(path->table, i)[path->part], part_names, PART_COUNT);
        if (sums && part < PART_COUNT)
            sums->parts[part] += amount_of(table_row(path->table, i)[path->time]);
    }
}

/* Writes [steps, longest wall time, mean wall time, mean device time, mean time of each part...]. */
static void write_cell(FILE *out, const Sums *sums)
{
    if (sums->steps == 0) {
        fputs("null", out);
        return;
    }
    fputc('[', out);
    json_put_integer(out, sums->steps);
    fputc(',', out);
    json_put_real(out, sums->longest_ns);
    double totals[2 + PART_COUNT] = {sums->wall_ns, sums->device_ns};
    memcpy(totals + 2, sums->parts, sizeof sums->parts);
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        fputc(',', out);
        json_put_real(out, round(totals[i] / sums->steps));
    }
    fputc(']', out);
}

static void grid_write(FILE *out, const Grid *grid)
{
    fputc('{', out);
    axis_write(out, "ranks", &grid->ranks, put_rank);
    axis_write(out, "steps", &grid->steps, put_step);
    fputs("\"parts\":[", out);
    for (int part = 0; part < PART_COUNT; part++) {
        json_put_comma(out, part);
        json_put_text(out, part_names[part]);
    }
    fputs("],\"cells\":[", out);
    for (size_t i = 0; i < grid->ranks.groups * grid->steps.groups; i++) {
        json_put_comma(out, i);
        write_cell(out, &grid->cells[i]);
    }
    fputs("]}", out);
}

void step_grid_write(FILE *out, const Table *steps, const Table *critical_path)
{
    bool has_steps = steps && steps->row_count > 0;
    PathTable path = path_table_of(critical_path);
    if (!has_steps && path.row_count == 0) {
        fputs("null", out);
        return;
    }
    Grid grid = has_steps ? grid_of_steps(steps, &path) : grid_of_whole_run(&path);
    add_path_parts(&grid, &path);
    grid_write(out, &grid);
    axis_free(&grid.ranks);
    axis_free(&grid.steps);
    free(grid.cells);
}

Table *step_grid_path_leaders(const Table *critical_path)
{
    static const Column columns[] = {
        {"part", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
        {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
        {"path_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    };
    Table *leaders = table_new("path_leaders", columns, COUNT_OF(columns));
    if (!critical_path)
        return leaders;
    int sources[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        sources[i] = table_column(critical_path, columns[i].name);
    for (size_t i = 0; i < critical_path->row_count; i++) {
        const Cell *row = table_row(critical_path, i);
        table_merge_row(leaders, (Cell[]){row[sources[0]], row[sources[1]], row[sources[2]]});
    }
    table_sort(leaders, (int[]){table_column(leaders, "path_ns")}, 1, LEADERS);
    return leaders;
}
