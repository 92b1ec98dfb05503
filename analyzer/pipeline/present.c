#include "pipeline/present.h"

#include "base/text.h"
#include "table/order.h"

#include <stdlib.h>

const char *const sort_keys[SORT_KEY_COUNT] = {"cpu-total", "cpu-avg", "cpu-max", "cpu-min",
                                               "gpu-total", "gpu-avg", "gpu-max", "gpu-min"};

static int sort_key_index(const char *sort)
{
    return text_index(sort, sort_keys, SORT_KEY_COUNT);
}

static int visible_column(const Table *table, const char *name)
{
    int column = name ? table_find_column(table, name) : -1;
    return column >= 0 && table->columns[column].show != SHOW_NEVER ? column : -1;
}

/* If a table has only host times or only device times, both cpu-* and gpu-* sort by those. If it lacks the
 * statistic, such as the maximum, it is sorted by its total. */
static int sort_column(const View *view, const Table *table, const char *sort)
{
    int key = sort_key_index(sort);
    if (key < 0)
        return visible_column(table, sort);
    bool use_gpu =
        !view->cpu_order[STATISTIC_TOTAL] || (key >= STATISTIC_COUNT && view->gpu_order[STATISTIC_TOTAL]);
    const char *const *order = use_gpu ? view->gpu_order : view->cpu_order;
    return visible_column(table, order[key % STATISTIC_COUNT] ? order[key % STATISTIC_COUNT]
                                                              : order[STATISTIC_TOTAL]);
}

bool present_check_sort(const char *sort, const TableRequest *request, Error *error)
{
    bool known = !sort || sort_key_index(sort) >= 0;
    for (int view = 0; view < VIEW_COUNT && !known; view++) {
        Table *table = view_new_table(view, request->splits);
        known = request->views[view] && visible_column(table, sort) >= 0;
        table_free(table);
    }
    return known ||
           error_set(error,
                     "--sort takes cpu-total, cpu-avg, cpu-max, cpu-min, gpu-total, gpu-avg, gpu-max, "
                     "gpu-min or a column of the chosen tables, not '%s'",
                     sort);
}

static void keep_rows_that_matter(const View *view, Table *table)
{
    uint32_t *rows = memory_new(table->row_count, sizeof *rows);
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        bool matters = false;
        for (size_t i = 0; i < COUNT_OF(view->nonzero_columns) && view->nonzero_columns[i]; i++) {
            int column = table_column(table, view->nonzero_columns[i]);
            Cell cell = table_row(table, row)[column];
            matters |= cell_kind_is_real(table->columns[column].kind) ? cell.real > 0 : cell.integer > 0;
        }
        if (matters)
            rows[count++] = row;
    }
    /* A row of zeros is not missed, but one that only matters less is. */
    if (table->columns[table_column(table, view->nonzero_columns[0])].show == SHOW_NEVER)
        table->rows_cut += table->row_count - count;
    table_arrange(table, rows, count);
    free(rows);
}

/* Indents each row of a tree by the number of its ancestors that are still shown. */
static void close_gaps_in_tree(Table *table)
{
    int column = table_column(table, "depth");
    int64_t *ancestors = memory_new(table->row_count, sizeof *ancestors), count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        int64_t *depth = &table_row(table, row)[column].integer;
        while (count > 0 && ancestors[count - 1] >= *depth)
            count--;
        ancestors[count] = *depth;
        *depth = count++;
    }
    free(ancestors);
}

/* Returns 0 to show all rows. */
static size_t shown_rows(ViewId id, const Presentation *presentation)
{
    return presentation->top ?: presentation->rows[id];
}

void present_limit_rows(const Presentation *presentation, TableRequest *request)
{
    for (int view = 0; view < VIEW_COUNT && !presentation->sort; view++)
        request->most_rows[view] = shown_rows(view, presentation);
}

void present_table(ViewId id, Table *table, const Presentation *presentation)
{
    const View *view = view_get(id);
    if (presentation->brief && view->nonzero_columns[0])
        keep_rows_that_matter(view, table);

    int columns[1 + COUNT_OF(view->order)];
    int count = 0;
    int chosen = presentation->sort ? sort_column(view, table, presentation->sort) : -1;
    if (chosen >= 0) {
        columns[count++] = chosen;
        if (table->columns[chosen].show != SHOW_EVEN_RANK_0)
            table->columns[chosen].show = SHOW_ALWAYS;
        /* An indented function would seem to be called by whichever row is above it. */
        table->layout = id == VIEW_functions ? LAYOUT_GRID : table->layout;
    }
    for (size_t i = 0; i < COUNT_OF(view->order) && view->order[i]; i++)
        columns[count++] = table_column(table, view->order[i]);

    size_t top = shown_rows(id, presentation);
    /* Warnings are never cut. Details are cut only together with their operator. */
    if (table->layout == LAYOUT_WARNINGS || (id == VIEW_operator_details && presentation->detail))
        top = 0;
    table_sort(table, columns, count, top);
    if (presentation->rows[id] && table->layout == LAYOUT_TREE && chosen < 0)
        close_gaps_in_tree(table);
}

void present_tables(Tables *tables, const Presentation *presentation)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        if (tables->of[view] && !view_get(view)->internal)
            present_table(view, tables->of[view], presentation);
    if (presentation->detail) {
        table_attach_details(tables->of[VIEW_operators], tables->of[VIEW_operator_details]);
        tables->of[VIEW_operator_details] = NULL;
    }
}
