/* Reads an untrusted SQLite file. The file is never written to, and its views and generated columns are
 * never evaluated. Tables and columns are read by name, and any of them may be missing. */
#pragma once

#include "base/names.h"
#include "import/input.h"
#include "import/json/cursor.h"

#include <sqlite3.h>

/* The first bytes of every SQLite file, with the NUL. */
#define SQLITE_FILE_MAGIC "SQLite format 3"

enum {
    MOST_QUERY_COLUMNS = 20
};

typedef struct {
    sqlite3 *handle;
    const ImportLimits *limits;
    const Input *input;
    int64_t rows_read, unreported_bytes;
    bool cut_short;
    void *mapping; /* the mapped temporary copy, or NULL */
    size_t mapped_bytes;
} Database;

typedef struct {
    const char *name;
    size_t required;                         /* how many of the first columns must exist */
    const char *columns[MOST_QUERY_COLUMNS]; /* a missing column reads as NULL */
    void (*read_row)(void *context, sqlite3_stmt *row);
} TableReader;

/* A file that is compressed, truncated or piped is first copied to a temporary file. Call database_close()
 * even if this fails. */
bool database_open(Database *database, const char *path, Input *input, const ImportLimits *limits,
                   Error *error);
void database_close(Database *database);
bool database_has_table(const Database *database, const char *name);
bool database_has_rows(const Database *database, const char *table);

/* Adds the names of the tables that start with the prefix, in the order in which they were created. */
void database_list_tables(const Database *database, const char *prefix, Names *names);

/* Calls read_row() for each row. A missing table counts as an empty one. */
bool database_read_table(Database *database, const TableReader *table, void *context, Error *error);

/* Returns the cell as an integer, or UNKNOWN if it does not hold a number. */
int64_t row_integer(sqlite3_stmt *row, int column);

/* Returns the cell as valid UTF-8, or NULL if the cell is NULL. Invalid text is repaired into `scratch`,
 * and counted in `repairs`. */
const char *row_text(sqlite3_stmt *row, int column, JsonText *scratch, int64_t *repairs);
