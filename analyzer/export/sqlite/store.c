#include "export/sqlite/store.h"

#include "base/value.h"
#include "export/buffer.h"

#include <stdlib.h>

/* One statement inserts this many rows, because starting a statement costs as much as inserting a row. */
enum {
    BATCH_ROWS = 30
};

static bool succeeded(Store *store, int result)
{
    if (result != SQLITE_OK && result != SQLITE_DONE && !store->problem) {
        int cause = (result & 0xff) == SQLITE_IOERR ? sqlite3_system_errno(store->handle) : 0;
        store->problem = memory_format("%s", cause ? strerror(cause) : sqlite3_errmsg(store->handle));
    }
    return !store->problem;
}

static void execute(Store *store, const char *statements)
{
    if (!store->problem)
        succeeded(store, sqlite3_exec(store->handle, statements, NULL, NULL, NULL));
}

void store_open(Store *store, const char *path, int version)
{
    /* The VFS "unix-none" takes no locks: no other process uses the file yet, and cluster file systems
     * often do not support locks. The "./" stops SQLite from reading a name that starts with "file:" as a
     * URI. */
    char *plain = memory_format("%s%s", *path == '/' ? "" : "./", path);
    int result =
        sqlite3_open_v2(plain, &store->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
    free(plain);
    succeeded(store, result);
    char *start =
        memory_format("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                      "BEGIN; PRAGMA user_version = %d;"
                      "CREATE TABLE texts(id INTEGER PRIMARY KEY, text TEXT NOT NULL);",
                      version);
    execute(store, start);
    free(start);
}

static sqlite3_stmt *prepare_insert(Store *store, const StoredTable *table, size_t rows)
{
    sqlite3_str *sql = sqlite3_str_new(store->handle);
    /* OR FAIL does not roll back a failed statement, so SQLite needs no statement journal. */
    sqlite3_str_appendf(sql, "INSERT OR FAIL INTO stored_%s VALUES ", table->schema->name);
    for (size_t i = 0; i < rows * table->width; i++)
        sqlite3_str_appendall(sql, i == 0 ? "(?" : i % table->width == 0 ? "),(?" : ",?");
    sqlite3_str_appendall(sql, ")");
    char *text = sqlite3_str_finish(sql);
    if (!text)
        memory_exhausted();
    sqlite3_stmt *statement = NULL;
    if (!store->problem)
        succeeded(store, sqlite3_prepare_v2(store->handle, text, -1, &statement, NULL));
    sqlite3_free(text);
    return statement;
}

void store_create(Store *store, StoredTable *table, const TableSchema *schema)
{
    *table = (StoredTable){.schema = schema};
    while (table->width < MOST_STORED_COLUMNS && schema->columns[table->width])
        table->width++;
    sqlite3_str *sql = sqlite3_str_new(store->handle);
    sqlite3_str_appendf(sql, "CREATE TABLE stored_%s(", schema->name);
    for (size_t i = 0; i < table->width; i++) {
        const char *column = schema->columns[i];
        sqlite3_str_appendf(sql, "%s\n  %s INTEGER%s", i ? "," : "", column + (*column == '$'),
                            *column == '$'              ? " REFERENCES texts"
                            : strcmp(column, "id") == 0 ? " PRIMARY KEY"
                                                        : "");
    }
    sqlite3_str_appendf(sql, "); CREATE VIEW %s AS SELECT", schema->name);
    for (size_t i = 0; i < table->width; i++) {
        const char *column = schema->columns[i];
        sqlite3_str_appendall(sql, i ? ",\n  " : "\n  ");
        if (*column == '$')
            sqlite3_str_appendf(sql, "(SELECT text FROM texts WHERE texts.id = stored.%s) AS ", ++column);
        sqlite3_str_appendall(sql, column);
    }
    sqlite3_str_appendf(sql, "\nFROM stored_%s AS stored;", schema->name);
    char *text = sqlite3_str_finish(sql);
    if (!text)
        memory_exhausted();
    execute(store, text);
    sqlite3_free(text);
    table->insert_batch = prepare_insert(store, table, BATCH_ROWS);
}

int64_t store_text(Store *store, const char *text)
{
    return *text ? names_add(&store->texts, text) : UNKNOWN;
}

static void insert(Store *store, StoredTable *table, sqlite3_stmt *statement)
{
    size_t count = table->cells.count;
    table->cells.count = 0;
    if (store->problem)
        return;
    sqlite3_clear_bindings(statement);
    for (size_t i = 0; i < count; i++)
        if (table->cells.items[i] != UNKNOWN)
            sqlite3_bind_int64(statement, (int)i + 1, table->cells.items[i]);
    succeeded(store, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void store_add(Store *store, StoredTable *table, const int64_t cells[MOST_STORED_COLUMNS])
{
    size_t used = table->cells.count;
    array_resize(&table->cells, used + table->width);
    memcpy(table->cells.items + used, cells, table->width * sizeof *cells);
    if (table->cells.count == BATCH_ROWS * table->width)
        insert(store, table, table->insert_batch);
}

static void insert_texts(Store *store)
{
    sqlite3_stmt *statement = NULL;
    succeeded(store,
              sqlite3_prepare_v2(store->handle, "INSERT INTO texts VALUES (?,?)", -1, &statement, NULL));
    Buffer text = {0};
    for (NameId id = 1; id < names_limit(&store->texts) && !store->problem; id++) {
        text.count = 0;
        buffer_valid_text(&text, names_text(&store->texts, id));
        sqlite3_bind_int64(statement, 1, id);
        if (succeeded(store,
                      sqlite3_bind_text64(statement, 2, text.items, text.count, SQLITE_STATIC, SQLITE_UTF8)))
            succeeded(store, sqlite3_step(statement));
        sqlite3_reset(statement);
    }
    sqlite3_finalize(statement);
    array_free(&text);
}

void store_commit(Store *store, StoredTable tables[], size_t count)
{
    for (StoredTable *table = tables; table < tables + count; table++) {
        if (table->cells.count == 0)
            continue;
        sqlite3_stmt *statement = prepare_insert(store, table, table->cells.count / table->width);
        insert(store, table, statement);
        sqlite3_finalize(statement);
    }
    insert_texts(store);
    execute(store, "COMMIT");
}

void store_close(Store *store, StoredTable tables[], size_t count)
{
    for (StoredTable *table = tables; table < tables + count; table++) {
        sqlite3_finalize(table->insert_batch);
        array_free(&table->cells);
    }
    sqlite3_close(store->handle);
    names_free(&store->texts);
    free(store->problem);
}
