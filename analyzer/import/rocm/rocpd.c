/* The importer of rocpd, the SQLite database that rocprofv3 writes by default.
 *
 * The names of a run's tables end in its GUID, and a merged file has a set of tables for each run. The views
 * that join those tables are SQL from the file, so they are not used: the tables are read one by one and
 * joined here. */
#include "import/rocm/rocpd.h"
#include "import/rocm/rocm.h"

#include <stdlib.h>

#define DATABASE_SUFFIX "_results.db"

static bool read_tables(Database *database, const char *suffix, RocpdRun *run)
{
    for (size_t i = 0; i < ROCPD_TABLE_COUNT && !run->failed; i++) {
        TableReader table = ROCPD_TABLES[i];
        char *name = memory_format("%s%s", table.name, suffix);
        table.name = name;
        bool good = database_read_table(database, &table, run, run->error);
        run->failed |= !good;
        free(name);
    }
    return !run->failed;
}

static bool has_rows(const Database *database, const char *table, const char *suffix)
{
    char *name = memory_format("%s%s", table, suffix);
    bool found = database_has_rows(database, name);
    free(name);
    return found;
}

static void free_run(RocpdRun *run)
{
    rocm_catalog_free(&run->catalog);

    id_map_free(&run->process_index);
    id_map_free(&run->thread_index);
    array_free(&run->threads);
    array_free(&run->scratch);
    array_free(&run->json);
}

static bool read_run(Database *database, const char *suffix, RocmProcessList *processes, Error *error)
{
    RocpdRun run = {.limits = database->limits,
                    .processes = processes,
                    .last_category = UNKNOWN,
                    .last_tid = UNKNOWN,
                    .last_thread = UNKNOWN,
                    .last_process = NONE,
                    .error = error};
    size_t first = processes->count;
    bool good = read_tables(database, suffix, &run);
    bool has_counters = has_rows(database, "rocpd_pmc_event", suffix);
    array_free(&run.events);
    for (size_t i = first; good && i < processes->count; i++) {
        processes->items[i].has_counters = has_counters;
        processes->items[i].trace->health[HEALTH_REPAIRED_STRINGS] += i == first ? run.repaired_strings : 0;
        rocm_finish_process(&processes->items[i], &run.catalog);
    }
    free_run(&run);
    return good;
}

bool rocpd_has_tables(const Database *database)
{
    Names suffixes = {0};
    database_list_tables(database, "rocpd_", &suffixes);
    bool found = names_limit(&suffixes) > 1;
    names_free(&suffixes);
    return found;
}

static ImportResult explain_other_database(const Database *database, Error *error)
{
    if (database->cut_short)
        error_set(error, "it is cut short before any event");
    else if (database_has_table(database, "rocpd_op"))
        error_set(error,
                  "not a trace that kernspan reads: it seems to be rocmProfileData's; record the run again "
                  "with `rocprofv3 --runtime-trace`");
    else
        error_set(error,
                  "not a trace: it is an SQLite database, but lacks rocprofv3's table " ROCPD_PROCESS_TABLE);
    return database->cut_short ? IMPORT_FAILED : NOT_A_TRACE;
}

ImportResult rocpd_read(Database *database, const ImportFile *file, TraceList *traces, Error *error)
{
    Names tables = {0};
    database_list_tables(database, ROCPD_PROCESS_TABLE, &tables);
    RocmProcessList processes = {0};
    bool good = true;
    for (NameId table = 1; good && table < names_limit(&tables); table++)
        good =
            read_run(database, names_text(&tables, table) + strlen(ROCPD_PROCESS_TABLE), &processes, error);
    ImportResult result = !good                       ? IMPORT_FAILED
                          : names_limit(&tables) == 1 ? explain_other_database(database, error)
                                                      : rocm_move_ranks(&processes, database->cut_short,
                                                                        file->found_in_folder, traces, error);
    rocm_free_processes(&processes);
    names_free(&tables);
    return result;
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    Database database;
    bool opened = database_open(&database, file->path, file->input, &file->options->limits, error);
    ImportResult result = opened ? rocpd_read(&database, file, traces, error) : IMPORT_FAILED;
    database_close(&database);
    return result;
}

/* A file with another name comes here through rocpd_has_tables(). */
static FormatMatch recognize(const ImportFile *file)
{
    bool is_database = import_file_starts_with(file, SQLITE_FILE_MAGIC, sizeof SQLITE_FILE_MAGIC);
    return is_database && import_file_has_extension(file, DATABASE_SUFFIX) ? FORMAT_MATCH : FORMAT_NO_MATCH;
}

const Importer rocpd_importer = {
    .name = ROCM_FORMAT_NAME,
    .extension = DATABASE_SUFFIX,
    .recognize = recognize,
    .import = import,
};
