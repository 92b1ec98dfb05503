/* Puts a table's rows in order, and cuts it short. */
#pragma once

#include "table/table.h"

/* Sorts by these columns and then by the keys: amounts largest first, texts and ids smallest first, unknown
 * amounts last. Only the first `most_rows` are kept, or all if that is 0. */
void table_sort(Table *table, const int columns[], int column_count, size_t most_rows);

/* Makes `details`, whose keys begin with the table's, a part of it: its rows follow the order of those that
 * they belong to, and go if theirs has gone. */
void table_attach_details(Table *table, Table *details);

/* Whether a row of the attached details belongs to a row of the table. */
bool table_has_detail(const Table *table, size_t row, size_t detail_row);
