#include "table/table.h"

#include "base/hash.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    FIRST_SLOTS = 16
};

Table *table_new(const char *name, const Column columns[], int column_count)
{
    assert(column_count <= MOST_COLUMNS);
    Table *table = memory_zeroed(1, sizeof *table);
    table->name = table->title = name;
    table->column_count = column_count;
    memcpy(table->columns, columns, column_count * sizeof *columns);
    while (table->key_count < column_count && columns[table->key_count].merge == MERGE_KEY)
        table->key_count++;
    for (int column = table->key_count; column < column_count; column++)
        assert(columns[column].name && columns[column].merge != MERGE_KEY);
    return table;
}

void table_drop_samples(Table *table)
{
    for (int column = 0; column < table->column_count; column++) {
        for (size_t row = 0; table->columns[column].kind == CELL_SAMPLES && row < table->row_count; row++) {
            free(table_row(table, row)[column].samples);
            table_row(table, row)[column].samples = NULL;
        }
    }
}

void table_free(Table *table)
{
    while (table) {
        Table *details = table->details;
        table_drop_samples(table);
        array_free(&table->cells);
        names_free(&table->texts);
        free(table->slots);
        free(table);
        table = details;
    }
}

const char *table_text(Table *table, const char *text)
{
    return text ? names_text(&table->texts, names_add(&table->texts, text)) : NULL;
}

int columns_find(const Column columns[], int count, const char *name)
{
    for (int column = 0; column < count; column++)
        if (strcmp(columns[column].name, name) == 0)
            return column;
    return -1;
}

int table_column(const Table *table, const char *name)
{
    int column = table_find_column(table, name);
    assert(column >= 0 && "the table has no column of this name");
    return column;
}

size_t column_stem_length(const Column *column)
{
    const char *suffix = column->kind == CELL_TIME ? "_ns" : column->kind == CELL_BYTES ? "_bytes" : "";
    size_t length = strlen(column->name), suffix_length = strlen(suffix);
    bool has_suffix = length > suffix_length && strcmp(column->name + length - suffix_length, suffix) == 0;
    return has_suffix ? length - suffix_length : length;
}

bool column_is_part_of_share(const Column *column)
{
    return column->kind == CELL_TIME && (strncmp(column->name, "shared_", strlen("shared_")) == 0 ||
                                         strcmp(column->name, "in_steps_ns") == 0);
}

bool cell_is_known(CellKind kind, Cell cell)
{
    if (cell_kind_is_text(kind) || kind == CELL_SAMPLES)
        return cell.text != NULL;
    return cell_kind_is_real(kind) ? !isnan(cell.real) : cell.integer != UNKNOWN;
}

int cell_choice(Cell cell, const char *const names[], int count)
{
    int choice = cell.text ? 0 : count;
    while (choice < count && strcmp(cell.text, names[choice]) != 0)
        choice++;
    return choice;
}

Cell cell_average(Cell total, int64_t count)
{
    if (total.integer == UNKNOWN || count <= 0)
        return (Cell){.integer = UNKNOWN};
    return (Cell){.integer = value_add(total.integer, count / 2) / count};
}

Cell cell_unknown(CellKind kind)
{
    if (cell_kind_is_text(kind) || kind == CELL_SAMPLES)
        return (Cell){.text = NULL};
    return cell_kind_is_real(kind) ? (Cell){.real = NAN} : (Cell){.integer = UNKNOWN};
}

static Cell first_value(const Column *column)
{
    return column->merge == MERGE_SUM ? (Cell){0} : cell_unknown(column->kind);
}

/* Texts are interned, so equal texts have equal pointers, and keys can be compared as bytes. */
static uint32_t *slot_of(const Table *table, const Cell keys[])
{
    size_t key_bytes = table->key_count * sizeof *keys;
    size_t mask = table->slot_count - 1;
    size_t slot = hash_bytes(keys, key_bytes) & mask;
    while (table->slots[slot] != NONE && memcmp(table_row(table, table->slots[slot]), keys, key_bytes) != 0)
        slot = (slot + 1) & mask;
    return &table->slots[slot];
}

static uint32_t *look_up(Table *table, const Cell keys[], Cell interned_keys[])
{
    if (table->row_count * 2 >= table->slot_count) {
        table->slot_count = FIRST_SLOTS;
        while (table->slot_count <= table->row_count * 2)
            table->slot_count *= 4;
        free(table->slots);
        table->slots = memory_new(table->slot_count, sizeof *table->slots);
        memset(table->slots, 0xff, table->slot_count * sizeof *table->slots);
        for (size_t row = 0; row < table->row_count; row++)
            *slot_of(table, table_row(table, row)) = row;
    }
    for (int key = 0; key < table->key_count; key++) {
        interned_keys[key] = keys[key];
        if (cell_kind_is_text(table->columns[key].kind))
            interned_keys[key].text = table_text(table, keys[key].text);
    }
    return slot_of(table, interned_keys);
}

uint32_t table_find_keys(Table *table, const Cell keys[], int key_count)
{
    assert(key_count == table->key_count);
    Cell interned_keys[MOST_COLUMNS];
    return *look_up(table, keys, interned_keys);
}

size_t table_find_or_add_keys(Table *table, const Cell keys[], int key_count)
{
    assert(key_count == table->key_count);
    Cell row[MOST_COLUMNS];
    uint32_t *slot = look_up(table, keys, row);
    if (*slot == NONE) {
        for (int column = table->key_count; column < table->column_count; column++)
            row[column] = first_value(&table->columns[column]);
        *slot = table->row_count++;
        array_resize(&table->cells, table->row_count * table->column_count);
        memcpy(table_row(table, *slot), row, table->column_count * sizeof *row);
    }
    return *slot;
}

static void merge_cell(Table *table, const Column *column, Cell *cell, Cell more)
{
    if (column->kind == CELL_SAMPLES)
        samples_merge(&cell->samples, more.samples);
    else if (!cell_is_known(column->kind, *cell))
        *cell = cell_kind_is_text(column->kind) ? (Cell){.text = table_text(table, more.text)} : more;
    else if (column->merge == MERGE_SUM && cell_kind_is_real(column->kind))
        cell->real += more.real;
    else if (column->merge != MERGE_FIRST && cell_kind_is_real(column->kind))
        cell->real = column->merge == MERGE_MIN ? fmin(cell->real, more.real) : fmax(cell->real, more.real);
    else if (column->merge == MERGE_MAX ||
             (column->merge == MERGE_COMPARED && (column->kind == CELL_ID || column->kind == CELL_FLAG)))
        cell_raise(cell, more.integer);
    else if (column->merge == MERGE_SUM || column->merge == MERGE_COMPARED)
        cell_add(cell, more.integer);
    else if (column->merge == MERGE_MIN)
        cell_lower(cell, more.integer);
}

void table_merge_row(Table *table, const Cell row[])
{
    size_t known_rows = table->row_count;
    size_t index = table_find_or_add_keys(table, row, table->key_count);
    Cell *target = table_row(table, index);
    for (int i = table->key_count; i < table->column_count; i++) {
        if (cell_is_known(table->columns[i].kind, row[i]))
            merge_cell(table, &table->columns[i], &target[i], row[i]);
        else if (index == known_rows)
            target[i] = row[i];
    }
}

void table_merge(Table **whole, Table *part)
{
    if (!*whole) {
        *whole = part;
        return;
    }
    assert(part->column_count == (*whole)->column_count && part->key_count == (*whole)->key_count);
    for (size_t row = 0; row < part->row_count; row++)
        table_merge_row(*whole, table_row(part, row));
    table_free(part);
}

void table_arrange(Table *table, const uint32_t rows[], size_t count)
{
    __typeof__(table->cells) arranged = {0};
    array_resize(&arranged, count * table->column_count);
    size_t row_bytes = table->column_count * sizeof(Cell);
    for (size_t i = 0; i < count && arranged.items; i++) {
        memcpy(arranged.items + i * table->column_count, table_row(table, rows[i]), row_bytes);
        memset(table_row(table, rows[i]), 0, row_bytes); /* the copy takes over the samples */
    }
    table_drop_samples(table);
    array_free(&table->cells);
    table->cells = arranged;
    table->row_count = count;
    table->slot_count = 0;
}

void table_shift_ids(Table *table, const char *name, int64_t offset)
{
    int column = table_find_column(table, name);
    for (size_t row = 0; column >= 0 && row < table->row_count; row++)
        if (table_row(table, row)[column].integer != UNKNOWN)
            cell_add(&table_row(table, row)[column], offset);
    table->slot_count = 0;
}
