/* Ways to merge a table with that of a later stretch of the same rank, other than by the rules of its
 * columns. */
#pragma once

#include "table/table.h"

Table *table_copy(const Table *table);

/* Keeps the rows for which `keeps` is true, in their order. */
void table_filter(Table *table, bool (*keeps)(const void *context, const Cell row[]), const void *context);

/* Adds the value that a row has in `whole` to the row with its keys in `part`. If the column keeps the
 * maximum, it then adds up. */
void table_carry_sums(Table *whole, Table *part, int column);

/* A group is the rows whose first `group_keys` keys are equal. Of a group that both tables have, only one's
 * rows are kept; `replaces` gets a row of each. This frees `part`. */
void table_merge_groups(Table **whole, Table *part, int group_keys,
                        bool (*replaces)(const Table *table, const Cell old[], const Cell later[]));

/* A `replaces` that prefers the higher "peak_bytes". */
bool table_has_higher_peak(const Table *table, const Cell old[], const Cell later[]);

/* A column counts from 0 in each series of rows. This makes those of `part` go on from those of `whole`.
 * `series` fills a text and two numbers that identify a row's series, or returns false if the row is in none.
 */
typedef bool RowSeries(const Table *table, const Cell row[], Cell keys[3]);
void table_continue_numbers(Table *whole, Table *part, int column, RowSeries *series);

/* Rounds the table's samples if they have come to take much memory. */
void table_limit_samples(Table *table);
