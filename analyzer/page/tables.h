/* Tables as the page's data. The script formats, sorts and filters them. */
#pragma once

#include "render/render.h"

/* Writes a list of the tables and their details in about `most_bytes` at most, by cutting the longest. */
void page_tables_write(FILE *out, Table *const tables[], size_t count, size_t most_bytes);
