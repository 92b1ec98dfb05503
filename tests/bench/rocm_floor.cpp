// The references for the benchmark of rocprofv3's files. With one argument, simdjson loads that file and
// builds its tree. With more, SQLite runs those queries on the database and reads each cell as an integer.
// Neither does anything else.
#include <cstdio>
#include <simdjson.h>
#include <sqlite3.h>

static bool parse_json(const char *path)
{
    simdjson::dom::parser parser;
    simdjson::dom::array processes;
    return !parser.load(path)["rocprofiler-sdk-tool"].get(processes);
}

static bool read_rows(sqlite3 *database, const char *query)
{
    sqlite3_stmt *rows;
    if (sqlite3_prepare_v2(database, query, -1, &rows, nullptr) != SQLITE_OK)
        return false;
    for (int columns = sqlite3_column_count(rows); sqlite3_step(rows) == SQLITE_ROW;)
        for (int column = 0; column < columns; column++)
            sqlite3_column_int64(rows, column);
    return sqlite3_finalize(rows) == SQLITE_OK;
}

static bool read_database(const char *path, char **queries)
{
    sqlite3 *database;
    bool good =
        sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr) == SQLITE_OK;
    for (; good && *queries; queries++)
        good = read_rows(database, *queries);
    return sqlite3_close(database) == SQLITE_OK && good;
}

int main(int argc, char **argv)
{
    if (argc == 2 ? parse_json(argv[1]) : argc > 2 && read_database(argv[1], argv + 2))
        return 0;
    std::fprintf(stderr, "usage: rocm_floor RESULTS.json, or rocm_floor RESULTS.db QUERY...\n");
    return 2;
}
