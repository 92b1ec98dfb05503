#include "table/joins.h"

#include <stdlib.h>

enum {
    MOST_SAMPLE_WORDS = 16 << 20,
    MOST_ROUNDED_SAMPLES = 1024
};

Table *table_copy(const Table *table)
{
    Table *copy = table_new(table->name, table->columns, table->column_count);
    for (size_t row = 0; row < table->row_count; row++)
        table_merge_row(copy, table_row(table, row));
    return copy;
}

void table_filter(Table *table, bool (*keeps)(const void *context, const Cell row[]), const void *context)
{
    uint32_t *kept = memory_new(table->row_count, sizeof *kept);
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++)
        if (keeps(context, table_row(table, row)))
            kept[count++] = row;
    if (count < table->row_count)
        table_arrange(table, kept, count);
    free(kept);
}

void table_carry_sums(Table *whole, Table *part, int column)
{
    for (size_t i = 0; i < part->row_count; i++) {
        Cell *row = table_row(part, i);
        uint32_t known = table_find_keys(whole, row, part->key_count);
        if (known != NONE && table_row(whole, known)[column].integer != UNKNOWN)
            cell_add(&row[column], table_row(whole, known)[column].integer);
    }
}

typedef struct {
    Table *groups; /* with the keys of a group, and then whether the later table's rows are kept */
    bool is_later;
} GroupChoice;

static Cell *choice_for(Table *groups, const Cell row[])
{
    size_t group = table_find_or_add_keys(groups, row, groups->key_count);
    return table_row(groups, group) + groups->key_count;
}

static bool is_chosen(const void *context, const Cell row[])
{
    const GroupChoice *choice = context;
    return (choice_for(choice->groups, row)->integer > 0) == choice->is_later;
}

void table_merge_groups(Table **whole, Table *part, int group_keys,
                        bool (*replaces)(const Table *table, const Cell old[], const Cell later[]))
{
    Column columns[MOST_COLUMNS];
    memcpy(columns, part->columns, group_keys * sizeof *columns);
    columns[group_keys] = (Column){"is_later", CELL_FLAG, MERGE_MAX, SHOW_NEVER};
    columns[group_keys + 1] = (Column){"row", CELL_ID, MERGE_MAX, SHOW_NEVER};
    Table *groups = table_new("groups", columns, group_keys + 2);
    for (size_t i = 0; i < part->row_count; i++) {
        Cell *choice = choice_for(groups, table_row(part, i));
        choice[0].integer = true;
        choice[1].integer = (int64_t)i;
    }
    for (size_t i = 0; i < (*whole)->row_count; i++) {
        Cell *choice = choice_for(groups, table_row(*whole, i));
        choice->integer =
            choice->integer > 0 && replaces(part, table_row(*whole, i), table_row(part, choice[1].integer));
    }
    table_filter(*whole, is_chosen, &(GroupChoice){groups, false});
    table_filter(part, is_chosen, &(GroupChoice){groups, true});
    table_merge(whole, part);
    table_free(groups);
}

bool table_has_higher_peak(const Table *table, const Cell old[], const Cell later[])
{
    int peak = table_column(table, "peak_bytes");
    return later[peak].integer > old[peak].integer;
}

void table_continue_numbers(Table *whole, Table *part, int column, RowSeries *series)
{
    static const Column columns[] = {{"text", CELL_TEXT, MERGE_KEY, SHOW_NEVER},
                                     {"first", CELL_ID, MERGE_KEY, SHOW_NEVER},
                                     {"second", CELL_ID, MERGE_KEY, SHOW_NEVER},
                                     {"next", CELL_COUNT, MERGE_MAX, SHOW_NEVER}};
    Table *counts = table_new("counts", columns, COUNT_OF(columns));
    Cell keys[3];
    for (size_t i = 0; i < part->row_count; i++)
        if (series(part, table_row(part, i), keys))
            choice_for(counts, keys)->integer = 0;
    for (size_t i = 0; counts->row_count > 0 && i < whole->row_count; i++)
        if (series(whole, table_row(whole, i), keys))
            cell_raise(choice_for(counts, keys), value_add(table_row(whole, i)[column].integer, 1));
    for (size_t i = 0; i < part->row_count; i++)
        if (series(part, table_row(part, i), keys))
            cell_add(&table_row(part, i)[column], choice_for(counts, keys)->integer);
    part->slot_count = 0;
    table_free(counts);
}

void table_limit_samples(Table *table)
{
    for (int column = 0; column < table->column_count; column++) {
        size_t words = 0;
        for (size_t i = 0; table->columns[column].kind == CELL_SAMPLES && i < table->row_count; i++)
            words += table_row(table, i)[column].samples ? table_row(table, i)[column].samples->words : 0;
        for (size_t i = 0;
             words > MOST_SAMPLE_WORDS + table->row_count * 2 * MOST_ROUNDED_SAMPLES * WORDS_IN_A_COUNT &&
             i < table->row_count;
             i++)
            samples_round(&table_row(table, i)[column].samples, MOST_ROUNDED_SAMPLES);
    }
}
