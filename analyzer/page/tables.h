/* Writes tables into the page's data. The script formats, sorts and filters them. */
#pragma once

#include "render/render.h"

/* Writes a JSON list of the tables and their details. It drops the last rows of the longest tables, to stay
 * within about `most_bytes`. */
void page_tables_write(FILE *out, Table *const tables[], size_t count, size_t most_bytes);
