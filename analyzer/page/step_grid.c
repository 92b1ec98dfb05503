#include "page/step_grid.h"

#include "analysis/graph/path.h"
#include "base/text.h"
#include "page/json.h"
#include "table/order.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_RANK_GROUPS = 1024,
    MOST_STEP_GROUPS = 1000,
    MOST_CELLS = 16 * 1024,
    LEADERS = 8
};

/* The distinct values of an id column, in order, and how many of them share a cell. */
typedef struct {
    ARRAY(int64_t) ids;
    IdMap positions;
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

static Axis axis_of(const Table *table, const char *name, size_t most_groups)
{
    Axis axis = {0};
    int column = table_column(table, name);
    for (size_t row = 0; row < table->row_count; row++) {
        int64_t id = table_row(table, row)[column].integer;
        uint32_t *position = id_map_at(&axis.positions, id, 0);
        if (*position == NONE)
            *array_push(&axis.ids) = id;
        *position = 0;
    }
    if (axis.ids.count > 0)
        qsort(axis.ids.items, axis.ids.count, sizeof *axis.ids.items, value_order);
    for (size_t i = 0; i < axis.ids.count; i++)
        *id_map_at(&axis.positions, axis.ids.items[i], 0) = i;
    axis.per_group = value_max(1, (axis.ids.count + most_groups - 1) / most_groups);
    axis.groups = value_max(1, (axis.ids.count + axis.per_group - 1) / axis.per_group);
    return axis;
}

/* Writes each group's first and last id, and frees the axis. */
static void axis_finish(FILE *out, const char *key, Axis *axis)
{
    fprintf(out, "\"%s\":[", key);
    for (size_t first = 0; first < axis->ids.count; first += axis->per_group) {
        fputs(first ? ",[" : "[", out);
        json_put_integer(out, axis->ids.items[first]);
        fputc(',', out);
        json_put_integer(out, axis->ids.items[value_min(first + axis->per_group, axis->ids.count) - 1]);
        fputc(']', out);
    }
    fputs("],", out);
    array_free(&axis->ids);
    id_map_free(&axis->positions);
}

static Sums *cell_at(const Grid *grid, Cell rank, Cell step)
{
    uint32_t row = id_map_get(&grid->ranks.positions, rank.integer, 0);
    uint32_t column = id_map_get(&grid->steps.positions, step.integer, 0);
    if (row == NONE || column == NONE)
        return NULL;
    return &grid->cells[row / grid->ranks.per_group * grid->steps.groups + column / grid->steps.per_group];
}

static double amount_of(Cell cell)
{
    return cell.integer == UNKNOWN ? NAN : (double)cell.integer;
}

static void add_steps(const Grid *grid, const Table *steps)
{
    int rank = table_column(steps, "rank"), step = table_column(steps, "step");
    int wall = table_column(steps, "wall_ns"), device = table_column(steps, "device_ns");
    for (size_t i = 0; i < steps->row_count; i++) {
        const Cell *row = table_row(steps, i);
        Sums *sums = cell_at(grid, row[rank], row[step]);
        sums->steps++;
        sums->wall_ns += amount_of(row[wall]);
        sums->longest_ns = fmax(sums->longest_ns, amount_of(row[wall]));
        sums->device_ns += amount_of(row[device]);
    }
}

/* A run with no steps has one path a rank, which stands for its step. */
static void add_path(const Grid *grid, const Table *path, bool has_steps)
{
    int rank = table_column(path, "rank"), step = table_column(path, "step");
    int part = table_column(path, "part"), time = table_column(path, "path_ns");
    IdMap counted = {0};
    for (size_t i = 0; i < path->row_count; i++) {
        const Cell *row = table_row(path, i);
        Sums *sums = cell_at(grid, row[rank], row[step]);
        int index = row[part].text ? text_index(row[part].text, part_names, PART_COUNT) : -1;
        if (!sums || index < 0)
            continue;
        sums->parts[index] += amount_of(row[time]);
        if (has_steps)
            continue;
        uint32_t *seen = id_map_at(&counted, row[rank].integer, 0);
        sums->steps += *seen == NONE;
        *seen = 0;
        sums->wall_ns += amount_of(row[time]);
        sums->longest_ns = sums->device_ns = NAN;
    }
    id_map_free(&counted);
}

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

void step_grid_write(FILE *out, const Table *steps, const Table *critical_path)
{
    bool has_steps = steps && steps->row_count > 0;
    const Table *keys = has_steps ? steps : critical_path;
    if (!keys || keys->row_count == 0) {
        fputs("null", out);
        return;
    }
    Grid grid = {.ranks = axis_of(keys, "rank", MOST_RANK_GROUPS)};
    grid.steps = axis_of(keys, "step", value_min(MOST_STEP_GROUPS, MOST_CELLS / grid.ranks.groups));
    size_t cell_count = grid.ranks.groups * grid.steps.groups;
    grid.cells = memory_zeroed(cell_count, sizeof *grid.cells);
    if (has_steps)
        add_steps(&grid, steps);
    if (critical_path)
        add_path(&grid, critical_path, has_steps);

    fputc('{', out);
    axis_finish(out, "ranks", &grid.ranks);
    axis_finish(out, "steps", &grid.steps);
    fputs("\"parts\":[", out);
    for (int part = 0; part < PART_COUNT; part++) {
        json_put_comma(out, part);
        json_put_text(out, part_names[part]);
    }
    fputs("],\"cells\":[", out);
    for (size_t i = 0; i < cell_count; i++) {
        json_put_comma(out, i);
        write_cell(out, &grid.cells[i]);
    }
    fputs("]}", out);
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
