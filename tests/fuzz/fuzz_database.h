/* Fuzzes an importer of SQLite files.
 *
 * Random changes to an SQLite file mostly test SQLite's own checks. So most inputs are text that describes a
 * database, and this file builds the database from it:
 *
 *   =StringIds      starts the first of the importer's tables whose name contains this word
 *   7|gemm          a row, with cells in the order in which the importer lists the columns
 *   =MEMSET|T||-    starts a table with column types: Integer, Real, Text, Blob, or - for no column
 *   100|1.5||#ab    the cells are an integer, a real number, NULL and a blob, in which . is a zero byte
 *   _run2           adds this suffix to the names of the following tables
 *   <1500           cuts the finished file to 1500 bytes
 *
 * An input that starts like an SQLite file is imported as it is. */
#pragma once

#include "base/text.h"
#include "fuzz.h"
#include "import/format.h"
#include "import/nsys/database.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const Importer *importer;
    const TableReader *tables;
    size_t table_count;
} DatabaseFormat;

typedef struct {
    const DatabaseFormat *format;
    const char *suffix; /* of the names of the tables */
    sqlite3 *database;
    sqlite3_stmt *insert;               /* into the current table, or NULL */
    int parameters[MOST_QUERY_COLUMNS]; /* each column's parameter of `insert`; 0 if the column is left out */
    size_t most_bytes;
} Description;

static inline const TableReader *table_containing(const DatabaseFormat *format, const char *word)
{
    for (size_t i = 0; i < format->table_count; i++)
        if (strstr(format->tables[i].name, word))
            return &format->tables[i];
    return NULL;
}

static inline const char *column_type(char letter)
{
    return letter == 'I'   ? "INTEGER"
           : letter == 'R' ? "REAL"
           : letter == 'T' ? "TEXT"
           : letter == 'B' ? "BLOB"
                           : "";
}

/* If the table exists already, it keeps its columns and gets more rows. */
static inline void start_table(Description *description, char *line)
{
    const TableReader *table = table_containing(description->format, strsep(&line, "|"));
    if (!table)
        return;
    char *create = memory_format("CREATE TABLE [%s%s] (unused", table->name, description->suffix);
    char *insert = memory_format("INSERT INTO [%s%s] VALUES (NULL", table->name, description->suffix);
    for (int i = 0, count = 0; i < MOST_QUERY_COLUMNS; i++) {
        const char *type = line ? strsep(&line, "|") : "";
        description->parameters[i] = table->columns[i] && *type != '-' ? ++count : 0;
        if (description->parameters[i]) {
            text_append(&create, ", [", table->columns[i]);
            text_append(&create, "] ", column_type(*type));
            text_append(&insert, ", ", "?");
        }
    }
    text_append(&create, "", ")");
    text_append(&insert, "", ")");
    sqlite3_exec(description->database, create, NULL, NULL, NULL);
    sqlite3_finalize(description->insert);
    sqlite3_prepare_v2(description->database, insert, -1, &description->insert, NULL);
    free(create);
    free(insert);
}

static inline void bind_blob(sqlite3_stmt *insert, int parameter, char *bytes)
{
    size_t length = strlen(bytes);
    for (size_t i = 0; i < length; i++)
        bytes[i] = bytes[i] == '.' ? '\0' : bytes[i];
    sqlite3_bind_blob(insert, parameter, bytes, (int)length, SQLITE_STATIC);
}

static inline void bind_cell(sqlite3_stmt *insert, int parameter, char *cell)
{
    char *after_integer, *after_real;
    long long integer = strtoll(cell, &after_integer, 0);
    double real = strtod(cell, &after_real);
    if (!*cell)
        sqlite3_bind_null(insert, parameter);
    else if (!*after_integer)
        sqlite3_bind_int64(insert, parameter, integer);
    else if (!*after_real)
        sqlite3_bind_double(insert, parameter, real);
    else if (*cell == '#')
        bind_blob(insert, parameter, cell + 1);
    else
        sqlite3_bind_text(insert, parameter, cell, -1, SQLITE_STATIC);
}

static inline void add_row(Description *description, char *line)
{
    for (int i = 0; line && i < MOST_QUERY_COLUMNS; i++) {
        char *cell = strsep(&line, "|");
        if (description->parameters[i])
            bind_cell(description->insert, description->parameters[i], cell);
    }
    sqlite3_step(description->insert);
    sqlite3_reset(description->insert);
    sqlite3_clear_bindings(description->insert);
}

static inline void read_lines(Description *description, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line == '=')
            start_table(description, line + 1);
        else if (*line == '_')
            description->suffix = line;
        else if (*line == '<')
            description->most_bytes = strtoul(line + 1, NULL, 10);
        else if (*line && description->insert)
            add_row(description, line);
}

/* Returns the bytes of the database file, which the caller frees with sqlite3_free(). */
static inline uint8_t *build_database(const DatabaseFormat *format, const uint8_t *data, size_t size,
                                      size_t *length)
{
    Description description = {format, .suffix = "", .most_bytes = SIZE_MAX};
    fuzz_require(sqlite3_open(":memory:", &description.database) == SQLITE_OK);
    sqlite3_exec(description.database, "PRAGMA page_size = 512", NULL, NULL, NULL);
    char *text = memory_copy_text((const char *)data, size);
    read_lines(&description, text);
    sqlite3_finalize(description.insert);
    free(text);
    sqlite3_int64 whole;
    uint8_t *bytes = sqlite3_serialize(description.database, "main", &whole, 0);
    sqlite3_close(description.database);
    *length = !bytes ? 0 : (size_t)whole < description.most_bytes ? (size_t)whole : description.most_bytes;
    return bytes;
}

/* With the path "-", the importer reads a temporary copy. With the path of a real file, it reads that in
 * place. */
static inline void import_database(const Importer *importer, const char *path, const uint8_t *bytes,
                                   size_t length)
{
    ImportOptions options = fuzz_import_options();
    Error error;
    TraceList traces = {0};
    ImportFile file = {
        .path = path, .input = input_open_memory(bytes, length, &options, &error), .options = &options};
    if (file.input)
        importer->import(&file, &traces, &error);
    input_close(file.input);
    ARRAY_FOR_EACH (trace, &traces)
        fuzz_require_valid(*trace);
    fuzz_analyze(&traces);
}

static inline void import_from_file(const Importer *importer, const uint8_t *bytes, size_t length)
{
    char *path = memory_format("%s/fuzz-database-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    int descriptor = mkstemp(path);
    fuzz_require(descriptor >= 0 && write(descriptor, bytes, length) == (ssize_t)length);
    close(descriptor);
    import_database(importer, path, bytes, length);
    unlink(path);
    free(path);
}

static inline void fuzz_database(const DatabaseFormat *format, const uint8_t *data, size_t size)
{
    size_t length = size;
    bool raw = size >= strlen("SQLite") && memcmp(data, "SQLite", strlen("SQLite")) == 0;
    uint8_t *built = raw ? NULL : build_database(format, data, size, &length);
    const uint8_t *bytes = raw ? data : built;
    if (length > 0 && size % 2 == 1)
        import_database(format->importer, "-", bytes, length);
    else if (length > 0)
        import_from_file(format->importer, bytes, length);
    sqlite3_free(built);
}
