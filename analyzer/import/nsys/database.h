/* An SQLite file from outside, opened so that it is never written and can run nothing, and read by the names
 * of tables and columns, any of which may be missing. */
#pragma once

#include "import/input.h"
#include "import/json/cursor.h"

#include <sqlite3.h>

enum {
    MOST_QUERY_COLUMNS = 20
};

typedef struct {
    sqlite3 *handle;
    const ImportLimits *limits;
    const Input *input;
    int64_t rows_read, unreported_bytes;
    bool cut_short;
    void *mapping; /* of a temporary copy */
    size_t mapped_bytes;
} Database;

typedef struct {
    const char *name;
    size_t required;                         /* how many of the first columns it must have */
    const char *columns[MOST_QUERY_COLUMNS]; /* a missing one reads as NULL */
    void (*read_row)(void *context, sqlite3_stmt *row);
} TableReader;

/* A file that is packed, is cut short or comes through a pipe is first copied to a temporary one. */
bool database_open(Database *database, const char *path, Input *input, const ImportLimits *limits,
                   Error *error);
void database_close(Database *database);
bool database_has_table(const Database *database, const char *name);

/* A missing table has no rows. */
bool database_read_table(Database *database, const TableReader *table, void *context, Error *error);

/* A column's number, or UNKNOWN if it holds none. */
int64_t row_integer(sqlite3_stmt *row, int column);

/* A column's text as valid UTF-8, which may lie in `scratch`; NULL if it has none. Counts a repair. */
const char *row_text(sqlite3_stmt *row, int column, JsonText *scratch, int64_t *repairs);
