#include "page/tables.h"

#include "base/kernel_labels.h"
#include "page/json.h"

#include <stdlib.h>

static const char *const kind_names[] = {
    [CELL_TEXT] = "text",   [CELL_NAME] = "name",      [CELL_ID] = "id",
    [CELL_FLAG] = "flag",   [CELL_COUNT] = "count",    [CELL_TIME] = "time",
    [CELL_BYTES] = "bytes", [CELL_BYTE_RATE] = "rate", [CELL_REAL] = "real",
    [CELL_SHARE] = "share", [CELL_AMOUNT] = "amount",  [CELL_SAMPLES] = "samples",
    [CELL_FLOPS] = "flops", [CELL_MACS] = "macs",      [CELL_FLOP_RATE] = "flop_rate",
};

static const char *const show_names[] = {
    [SHOW_ALWAYS] = "always",      [SHOW_EVEN_RANK_0] = "always", [SHOW_IF_ROOM] = "nonzero",
    [SHOW_IF_NONZERO] = "nonzero", [SHOW_BELOW] = "always",       [SHOW_IN_DATA] = "asked",
    [SHOW_NEVER] = "never",
};

typedef struct {
    const Table *table;
    size_t order;
} Listed;

/* The script needs the hidden flags, such as on_gpu, and the unit of each row's amounts (see CELL_AMOUNT). It
 * needs no other hidden column. */
static bool is_written(const Column *column, bool is_unit)
{
    return column->show != SHOW_NEVER || column->kind == CELL_FLAG || is_unit;
}

static void write_columns(FILE *out, const Table *table)
{
    size_t written = 0;
    int unit = table_find_column(table, "unit");
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (!is_written(column, column - table->columns == unit))
            continue;
        json_put_comma(out, written++);
        fprintf(out, "{\"name\":\"%s\",\"kind\":\"%s\",\"show\":\"%s\"}", column->name,
                kind_names[column->kind], show_names[column->show]);
    }
}

/* If the row's first C++ name has a short label, that follows the row's cells. */
static void write_label(FILE *out, const Table *table, const Cell row[])
{
    int column = 0;
    while (column < table->column_count &&
           (table->columns[column].kind != CELL_NAME || !is_written(&table->columns[column], false)))
        column++;
    char *label = column < table->column_count && row[column].text ? kernel_label(row[column].text) : NULL;
    if (label) {
        putc_unlocked(',', out);
        json_put_text(out, label);
    }
    free(label);
}

static void write_row(FILE *out, const Table *table, const Cell row[], int unit)
{
    size_t written = 0;
    putc_unlocked('[', out);
    for (int i = 0; i < table->column_count; i++) {
        if (!is_written(&table->columns[i], i == unit))
            continue;
        json_put_comma(out, written++);
        if (i == unit)
            json_put_text(out, kind_names[row[i].integer]);
        else if (cell_kind_is_text(table->columns[i].kind))
            json_put_text(out, row[i].text);
        else if (cell_kind_is_real(table->columns[i].kind))
            json_put_real(out, row[i].real);
        else
            json_put_integer(out, row[i].integer);
    }
    write_label(out, table, row);
    putc_unlocked(']', out);
}

static void write_table(Draft *draft, const Listed *listed, size_t until_bytes)
{
    const Table *table = listed->table;
    FILE *out = draft->stream;
    fprintf(out, "\n{\"name\":\"%s\",\"order\":%zu,\"isTree\":%s,\"title\":", table->name, listed->order,
            table->layout == LAYOUT_TREE ? "true" : "false");
    json_put_text(out, table->title);
    fputs(",\"columns\":[", out);
    write_columns(out, table);
    fputs("],\"rows\":[", out);
    size_t row = 0;
    int unit = table_find_column(table, "unit");
    for (; row < table->row_count && draft_length(draft) < until_bytes; row++) {
        json_put_comma(out, row);
        write_row(out, table, table_row(table, row), unit);
    }
    fprintf(out, "],\"rowsCut\":%zu}", table->row_count - row + table->rows_cut);
}

static int compare_lengths(const void *left, const void *right)
{
    const Listed *a = left, *b = right;
    if (a->table->row_count != b->table->row_count)
        return a->table->row_count > b->table->row_count ? 1 : -1;
    return a->order > b->order ? 1 : -1;
}

/* Each table gets an equal share of the bytes that remain. The shortest are written first, so the longer ones
 * get what those did not use. */
void page_tables_write(FILE *out, Table *const tables[], size_t count, size_t most_bytes)
{
    ARRAY(Listed) list = {0};
    for (size_t i = 0; i < count; i++) {
        for (const Table *table = tables[i]; table; table = table->details) {
            Listed listed = {table, list.count};
            *array_push(&list) = listed;
        }
    }
    if (list.count > 0)
        qsort(list.items, list.count, sizeof *list.items, compare_lengths);
    Draft draft;
    draft_begin(&draft);
    for (size_t i = 0; i < list.count; i++) {
        size_t used = draft_length(&draft);
        json_put_comma(draft.stream, i);
        write_table(&draft, &list.items[i],
                    used + (used < most_bytes ? most_bytes - used : 0) / (list.count - i));
    }
    fputc('[', out);
    draft_copy(&draft, out);
    fputc(']', out);
    draft_free(&draft);
    array_free(&list);
}
