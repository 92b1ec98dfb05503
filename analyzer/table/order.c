#include "table/order.h"

#include <stdlib.h>

typedef struct {
    const Table *table;
    const int *columns;
    int column_count;
} Order;

static int compare_cells(CellKind kind, Cell a, Cell b)
{
    if (kind == CELL_ID)
        return (a.integer > b.integer) - (a.integer < b.integer);
    if (!cell_is_known(kind, a) || !cell_is_known(kind, b))
        return cell_is_known(kind, b) - cell_is_known(kind, a);
    if (cell_kind_is_text(kind))
        return strcmp(a.text, b.text);
    if (cell_kind_is_real(kind))
        return (a.real < b.real) - (a.real > b.real);
    return (a.integer < b.integer) - (a.integer > b.integer);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const Order *order = context;
    const Cell *a = table_row(order->table, *(const uint32_t *)left);
    const Cell *b = table_row(order->table, *(const uint32_t *)right);
    for (int i = 0; i < order->column_count + order->table->key_count; i++) {
        int column = i < order->column_count ? order->columns[i] : i - order->column_count;
        int result = compare_cells(order->table->columns[column].kind, a[column], b[column]);
        if (result != 0)
            return result;
    }
    return 0;
}

void table_sort(Table *table, const int columns[], int column_count, size_t most_rows)
{
    Order order = {table, columns, column_count};
    size_t kept = most_rows && most_rows < table->row_count ? most_rows : table->row_count;
    uint32_t *rows = memory_new(kept * 2, sizeof *rows);
    size_t count = 0;
    bool has_cut = false;
    /* This finds the top rows of a huge table in one pass. Whenever `rows` is full, it is sorted and its
     * second half is dropped. */
    for (uint32_t row = 0; row < table->row_count; row++) {
        if (has_cut && compare_rows(&row, &rows[kept - 1], &order) > 0)
            continue;
        rows[count++] = row;
        if (count == kept * 2) {
            qsort_r(rows, count, sizeof *rows, compare_rows, &order);
            count = kept;
            has_cut = true;
        }
    }
    qsort_r(rows, count, sizeof *rows, compare_rows, &order);
    table->rows_cut += table->row_count - kept;
    table_arrange(table, rows, kept);
    free(rows);
}

static int compare_parent_rows(const void *left, const void *right, void *context)
{
    const uint32_t *parent_rows = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    if (parent_rows[a] != parent_rows[b])
        return parent_rows[a] < parent_rows[b] ? -1 : 1;
    return (a > b) - (a < b);
}

void table_attach_details(Table *table, Table *details)
{
    uint32_t *parent_rows = memory_new(details->row_count, sizeof *parent_rows);
    uint32_t *rows = memory_new(details->row_count, sizeof *rows);
    size_t count = 0;
    for (size_t row = 0; row < details->row_count; row++) {
        parent_rows[row] = table_find_keys(table, table_row(details, row), table->key_count);
        if (parent_rows[row] != NONE)
            rows[count++] = row;
    }
    qsort_r(rows, count, sizeof *rows, compare_parent_rows, parent_rows);
    table_arrange(details, rows, count);
    table->details = details;
    free(rows);
    free(parent_rows);
}

bool table_has_detail(const Table *table, size_t row, size_t detail_row)
{
    if (!table->details || detail_row >= table->details->row_count)
        return false;
    const Cell *keys = table_row(table, row);
    const Cell *detail_keys = table_row(table->details, detail_row);
    for (int key = 0; key < table->key_count; key++)
        if (compare_cells(table->columns[key].kind, keys[key], detail_keys[key]) != 0)
            return false;
    return true;
}
