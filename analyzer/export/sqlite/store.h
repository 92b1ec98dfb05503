/* Writes many rows to an SQLite database quickly. Every stored cell is an integer. Each distinct string is
 * stored once, in the table `texts`, and each table has a view that shows the strings. */
#pragma once

#include "base/names.h"

#include <sqlite3.h>
#include <stdbool.h>

enum {
    MOST_STORED_COLUMNS = 32
};

typedef struct {
    const char *name;
    const char *columns[MOST_STORED_COLUMNS]; /* "id" is the primary key; a leading $ marks a text column */
} TableSchema;

/* After a failure, `problem` is set and every call does nothing. */
typedef struct {
    sqlite3 *handle;
    Names texts;
    char *problem;
} Store;

typedef struct {
    const TableSchema *schema;
    size_t width;
    sqlite3_stmt *insert_batch;
    ARRAY(int64_t) cells;
} StoredTable;

void store_open(Store *store, const char *path, int version);
void store_create(Store *store, StoredTable *table, const TableSchema *schema);

/* Returns the cell value for a string, or UNKNOWN for an empty string. */
int64_t store_text(Store *store, const char *text);

/* Adds a row with one cell for each column. UNKNOWN is stored as NULL. */
void store_add(Store *store, StoredTable *table, const int64_t cells[MOST_STORED_COLUMNS]);
void store_commit(Store *store, StoredTable tables[], size_t count);
void store_close(Store *store, StoredTable tables[], size_t count);
