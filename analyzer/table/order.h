/* Sorts a table's rows, and keeps the first of them. */
#pragma once

#include "table/table.h"

/* Sorts by these columns and then by the keys: amounts largest first, texts and ids smallest first, unknown
 * amounts last. Only the first `most_rows` are kept, or all if that is 0. */
void table_sort(Table *table, const int columns[], int column_count, size_t most_rows);

/* Gives `details` to the table, as `report --detail` does with the kernels under each operator. The keys of
 * `details` must begin with the table's keys. Its rows are sorted in the order of the rows that they belong
 * to, and a detail is dropped if its row is not in the table. */
void table_attach_details(Table *table, Table *details);

/* Whether a row of the attached details belongs to a row of the table. */
bool table_has_detail(const Table *table, size_t row, size_t detail_row);
