#include "import/nsys/database.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    COPY_BYTES = 256 << 10,
    HEADER_BYTES = 100,
    JOURNAL_VERSIONS = 18, /* the offset of the two header bytes that select the journal mode */
    ROWS_PER_REPORT = 4096,
    TYPICAL_ROW_BYTES = 64
};

static int64_t page_bytes(const uint8_t *header)
{
    int64_t stated = header[16] << 8 | header[17];
    return stated <= 1 ? 65536 : stated;
}

/* The size of the file according to its header. */
static int64_t stated_size(const uint8_t *header)
{
    return page_bytes(header) * ((int64_t)header[28] << 24 | header[29] << 16 | header[30] << 8 | header[31]);
}

static bool open_file(Database *database, const char *path, Error *error)
{
    /* With "immutable", SQLite takes no locks and creates no journal, so read-only and shared folders
     * work. */
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file://" : "file:./");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        sqlite3_str_appendf(uri, *at == '/' || isalnum(*at) ? "%c" : "%%%02x", *at);
    sqlite3_str_appendall(uri, "?immutable=1");
    char *text = sqlite3_str_finish(uri);
    if (!text)
        memory_exhausted();
    int status = sqlite3_open_v2(text, &database->handle,
                                 SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_free(text);
    return status == SQLITE_OK || error_set(error, "%s", sqlite3_errstr(status));
}

static bool write_chunk(FILE *copy, char *chunk, int64_t length, int64_t offset)
{
    /* Switch the copy out of write-ahead log mode, which SQLite does not support for a database in memory. */
    if (offset == 0)
        chunk[JOURNAL_VERSIONS] = chunk[JOURNAL_VERSIONS + 1] = 1;
    return fwrite(chunk, (size_t)length, 1, copy) == 1;
}

static bool copy_input(Input *input, FILE *copy, int64_t *size, const char *folder, Error *error)
{
    char *buffer = memory_new(COPY_BYTES, 1);
    int64_t count;
    while ((count = input_read(input, buffer, COPY_BYTES, error)) > 0 &&
           write_chunk(copy, buffer, count, *size))
        *size += count;
    bool written = count <= 0 && fflush(copy) == 0;
    if (!written)
        error_set(error, "cannot write a temporary copy in %s: %m", folder);
    free(buffer);
    return written && count == 0;
}

static bool open_mapping(Database *database, int descriptor, int64_t size, Error *error)
{
    void *mapping = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED)
        return error_set(error, "cannot map its temporary copy: %m");
    database->mapping = mapping;
    database->mapped_bytes = (size_t)size;
    int status =
        sqlite3_open_v2(":memory:", &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    /* Drop a partial last page. SQLite would pad it with zeros and read those as rows. */
    size -= size % page_bytes(mapping);
    if (status == SQLITE_OK)
        status =
            sqlite3_deserialize(database->handle, "main", mapping, size, size, SQLITE_DESERIALIZE_READONLY);
    return status == SQLITE_OK || error_set(error, "%s", sqlite3_errstr(status));
}

/* The copy is unlinked at once, so no file is left behind even if the process is killed. */
static bool open_copy(Database *database, Input *input, int64_t *size, Error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char *path = memory_format("%s/kernspan-XXXXXX", folder);
    int descriptor = mkstemp(path);
    if (descriptor >= 0)
        unlink(path);
    FILE *copy = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    *size = 0;
    bool good = copy ? copy_input(input, copy, size, folder, error) &&
                           open_mapping(database, descriptor, *size, error)
                     : error_set(error, "cannot make a temporary copy in %s: %m", folder);
    if (copy)
        fclose(copy);
    free(path);
    return good;
}

static bool fail(const Database *database, const char *table, Error *error)
{
    if (sqlite3_errcode(database->handle) == SQLITE_TOOBIG)
        limits_refuse(database->limits, LIMIT_STRING_BYTES, error);
    else
        error_set(error, "%s%s", sqlite3_errmsg(database->handle),
                  database->cut_short ? "; it is cut short" : "");
    return table ? error_prefix(error, "table %s", table) : false;
}

bool database_open(Database *database, const char *path, Input *input, const ImportLimits *limits,
                   Error *error)
{
    *database = (Database){.limits = limits, .input = input};
    const uint8_t *header;
    if (input_peek(input, &header) < HEADER_BYTES)
        return error_set(error, "it is cut short before any event");
    int64_t size = strcmp(path, "-") == 0 ? -1 : input_plain_size(input);
    bool in_place = size >= stated_size(header);
    database->unreported_bytes = in_place ? size : 0;
    if (!(in_place ? open_file(database, path, error) : open_copy(database, input, &size, error)))
        return false;
    database->cut_short = size < stated_size(header) || input_cut_short(input);
    sqlite3 *handle = database->handle;
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_drop_modules(handle, NULL);
    /* SQLite opens a file that is shorter than its header says only with this setting. */
    sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, database->cut_short, NULL);
    if (sqlite3_exec(handle, "PRAGMA cell_size_check = ON; SELECT 1 FROM sqlite_master LIMIT 1", NULL, NULL,
                     NULL))
        return fail(database, NULL, error);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, (int)limits->string_bytes);
    return true;
}

/* SQLite does not say which pages it has read, so progress is estimated from the number of rows. */
static void report_rows(Database *database, int64_t rows)
{
    int64_t bytes = value_min(database->unreported_bytes, rows * TYPICAL_ROW_BYTES);
    database->unreported_bytes -= bytes;
    input_report_progress(database->input, bytes);
}

void database_close(Database *database)
{
    input_report_progress(database->input, database->unreported_bytes);
    sqlite3_close(database->handle);
    if (database->mapping)
        munmap(database->mapping, database->mapped_bytes);
}

bool database_has_table(const Database *database, const char *name)
{
    return sqlite3_table_column_metadata(database->handle, NULL, name, NULL, NULL, NULL, NULL, NULL, NULL) ==
           SQLITE_OK;
}

/* A table's name may come from the file, so it is always quoted. Returns NULL if the query fails. */
static sqlite3_stmt *query_table(const Database *database, const char *before, const char *table,
                                 const char *after)
{
    char *text = sqlite3_mprintf("%s\"%w\"%s", before, table, after);
    if (!text)
        memory_exhausted();
    sqlite3_stmt *rows;
    sqlite3_prepare_v2(database->handle, text, -1, &rows, NULL);
    sqlite3_free(text);
    return rows;
}

bool database_has_rows(const Database *database, const char *table)
{
    sqlite3_stmt *rows = query_table(database, "SELECT 1 FROM ", table, "");
    bool found = rows && sqlite3_step(rows) == SQLITE_ROW;
    sqlite3_finalize(rows);
    return found;
}

void database_list_tables(const Database *database, const char *prefix, Names *names)
{
    /* The schema is in memory already, so the limit on strings has nothing to protect here. */
    int limit = sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, INT32_MAX);
    sqlite3_stmt *rows = query_table(database, "SELECT name FROM ", "sqlite_master", " WHERE type = 'table'");
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(rows, 0);
        if (name && text_starts_with(name, prefix))
            names_add(names, name);
    }
    sqlite3_finalize(rows);
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, limit);
}

/* Reading a generated column would run the file's own SQL for each row, which can take any amount of time.
 * The pragma table_info leaves such columns out, so they count as missing. */
static bool has_column(const Database *database, const char *table, const char *column)
{
    enum {
        COLUMN_NAME = 1
    };
    sqlite3_stmt *columns = query_table(database, "PRAGMA table_info(", table, ")");
    bool found = false;
    while (columns && !found && sqlite3_step(columns) == SQLITE_ROW)
        found = sqlite3_stricmp((const char *)sqlite3_column_text(columns, COLUMN_NAME), column) == 0;
    sqlite3_finalize(columns);
    return found;
}

static bool select_columns(const Database *database, const TableReader *table, sqlite3_stmt **rows,
                           Error *error)
{
    for (size_t i = 0; i < table->required; i++)
        if (!has_column(database, table->name, table->columns[i]))
            return error_set(error, "table %s has no column %s", table->name, table->columns[i]);
    sqlite3_str *query = sqlite3_str_new(NULL);
    for (size_t i = 0; i < MOST_QUERY_COLUMNS && table->columns[i]; i++) {
        sqlite3_str_appendall(query, i ? ", " : "SELECT ");
        sqlite3_str_appendf(query, has_column(database, table->name, table->columns[i]) ? "[%s]" : "NULL",
                            table->columns[i]);
    }
    sqlite3_str_appendf(query, " FROM \"%w\"", table->name);
    char *text = sqlite3_str_finish(query);
    if (!text)
        memory_exhausted();
    int status = sqlite3_prepare_v2(database->handle, text, -1, rows, NULL);
    sqlite3_free(text);
    return status == SQLITE_OK || fail(database, table->name, error);
}

bool database_read_table(Database *database, const TableReader *table, void *context, Error *error)
{
    sqlite3_stmt *rows = NULL;
    if (!database_has_table(database, table->name))
        return true;
    if (!select_columns(database, table, &rows, error))
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW && ++database->rows_read <= database->limits->events) {
        table->read_row(context, rows);
        if (database->rows_read % ROWS_PER_REPORT == 0)
            report_rows(database, ROWS_PER_REPORT);
    }
    bool good = status == SQLITE_DONE || (status == SQLITE_CORRUPT && database->cut_short) ||
                (status == SQLITE_ROW ? limits_refuse(database->limits, LIMIT_EVENTS, error)
                                      : fail(database, table->name, error));
    sqlite3_finalize(rows);
    return good;
}

int64_t row_integer(sqlite3_stmt *row, int column)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    int type = sqlite3_value_type(value);
    type = type == SQLITE_TEXT ? sqlite3_value_numeric_type(value) : type;
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_int64(value) : UNKNOWN;
}

const char *row_text(sqlite3_stmt *row, int column, JsonText *scratch, int64_t *repairs)
{
    const char *text = (const char *)sqlite3_column_text(row, column), *at = text;
    if (!text)
        return NULL;
    bool valid = true;
    while (*at && valid)
        valid = (unsigned char)*at < 0x80 ? (at++, true) : text_next(&at) != TEXT_INVALID;
    if (valid)
        return text;
    ++*repairs;
    size_t length;
    JsonValue raw = {JSON_STRING, text, text + strlen(text), .needs_decoding = true, .raw_backslashes = true};
    json_decode(&raw, scratch, &length);
    array_reserve(scratch, length + 1);
    scratch->items[length] = '\0';
    return scratch->items;
}
