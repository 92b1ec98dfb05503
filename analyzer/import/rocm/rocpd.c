/* The importer of rocpd, the SQLite database that rocprofv3 writes by default.
 *
 * The names of a run's tables end in its GUID, and a merged file has a set of tables for each run. The views
 * that join those tables are SQL from the file, so they are not used: the tables are read one by one and
 * joined here. */
#include "base/text.h"
#include "import/rocm/process.h"
#include "import/rocm/rocm.h"

#include <stdlib.h>

#define PROCESS_TABLE "rocpd_info_process"
#define DATABASE_SUFFIX "_results.db"

/* A row of rocpd_event, which holds what regions, dispatches and copies have in common. */
typedef struct {
    int64_t id;
    uint32_t correlation;
    NameId message;  /* of a ROCTx call */
    uint8_t library; /* ROCM_LIBRARY_COUNT if it is not a call of one of those */
} Event;

/* The state of the import of one run. It is the context of each read_row(). */
typedef struct {
    const ImportLimits *limits;
    RocmProcessList *processes;
    RocmCatalog catalog;
    IdMap process_index;
    IdMap thread_index; /* the id of a thread's row to an index in `threads` */
    ARRAY(int64_t) threads;
    ARRAY(Event) events;
    bool events_out_of_order;
    int64_t repaired_strings;
    JsonText scratch, json;

    /* Rows come in long sequences with the same category, process and thread. */
    int64_t last_category, last_pid, last_tid, last_thread;
    uint8_t last_library;
    uint32_t last_process;

    Error *error;
    bool failed;
} Run;

static NameId row_name(Run *run, sqlite3_stmt *row, int column)
{
    const char *text = row_text(row, column, &run->scratch, &run->repaired_strings);
    return text ? names_add(&run->catalog.strings, text) : NO_NAME;
}

static bool row_equals(sqlite3_stmt *row, int column, const char *text)
{
    return text_equal((const char *)sqlite3_column_text(row, column), text);
}

/* The value is valid until the next call. */
static JsonMembers row_json(Run *run, sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return json_members_copy(text, text ? strlen(text) : 0, &run->json, run->limits);
}

/* Records name an operation by its id in rocpd_string. Those ids are small. */
static uint32_t row_string_id(sqlite3_stmt *row, int column)
{
    return (uint32_t)sqlite3_column_int64(row, column);
}

/* Returns NULL once the file has too many processes. */
static RocmProcess *row_process(Run *run, sqlite3_stmt *row, int column)
{
    int64_t pid = row_integer(row, column);
    if (run->last_process == NONE || pid != run->last_pid) {
        run->last_process = id_map_get(&run->process_index, (uint64_t)pid, 0);
        run->last_pid = pid;
    }
    if (run->last_process == NONE) {
        if ((run->failed |= !rocm_add_process(run->processes, run->error)))
            return NULL;
        run->last_process = *id_map_at(&run->process_index, (uint64_t)pid, 0) =
            (uint32_t)run->processes->count - 1;
    }
    return &run->processes->items[run->last_process];
}

static int64_t row_thread(Run *run, sqlite3_stmt *row, int column)
{
    int64_t id = row_integer(row, column);
    if (id != run->last_tid) {
        uint32_t index = id_map_get(&run->thread_index, (uint64_t)id, 0);
        run->last_thread = index == NONE ? id : run->threads.items[index];
        run->last_tid = id;
    }
    return run->last_thread;
}

static void read_string(void *context, sqlite3_stmt *row)
{
    Run *run = context;
    *id_map_at(&run->catalog.operations, row_string_id(row, 0), 0) = row_name(run, row, 1);
}

static void read_process(void *context, sqlite3_stmt *row)
{
    enum {
        ID,
        COMMAND,
        ENVIRONMENT
    };
    Run *run = context;
    RocmProcess *process = row_process(run, row, ID);
    if (!process)
        return;
    NameId command = row_name(run, row, COMMAND);
    process->trace->run.command =
        names_add(&process->trace->names, names_text(&run->catalog.strings, command));
    JsonMembers environment = row_json(run, row, ENVIRONMENT);
    rocm_read_environment(process, &environment);
}

static void read_thread(void *context, sqlite3_stmt *row)
{
    Run *run = context;
    *id_map_at(&run->thread_index, (uint64_t)row_integer(row, 0), 0) = (uint32_t)run->threads.count;
    *array_push(&run->threads) = row_integer(row, 1);
}

static void read_agent(void *context, sqlite3_stmt *row)
{
    enum {
        ID,
        TYPE,
        NUMBER,
        PRODUCT,
        NAME,
        PROPERTIES
    };
    Run *run = context;
    NameId name = row_name(run, row, PRODUCT);
    JsonMembers properties = row_json(run, row, PROPERTIES);
    rocm_add_agent(&run->catalog, row_integer(row, ID), row_equals(row, TYPE, "GPU"),
                   row_integer(row, NUMBER), name != NO_NAME ? name : row_name(run, row, NAME), &properties);
}

static void read_symbol(void *context, sqlite3_stmt *row)
{
    enum {
        ID,
        MANGLED,
        SHOWN,
        VECTOR_REGISTERS,
        ACCUMULATION_REGISTERS
    };
    Run *run = context;
    NameId mangled = row_name(run, row, MANGLED);
    rocm_add_symbol(&run->catalog, row_integer(row, ID), mangled, row_name(run, row, SHOWN),
                    row_integer(row, VECTOR_REGISTERS), row_integer(row, ACCUMULATION_REGISTERS));
}

static uint8_t library_of(Run *run, uint32_t category)
{
    static const char *const PREFIXES[ROCM_LIBRARY_COUNT] = {
        [ROCM_HIP] = "HIP_", [ROCM_HSA] = "HSA_", [ROCM_ROCTX] = "MARKER_", [ROCM_RCCL] = "RCCL_"};
    if (category == run->last_category)
        return run->last_library;
    uint32_t id = id_map_get(&run->catalog.operations, category, 0);
    const char *name = names_text(&run->catalog.strings, id == NONE ? NO_NAME : id);
    uint8_t library =
        memmem(name, strnlen(name, ROCM_LONGEST_CONSTANT), "_API", strlen("_API")) ? 0 : ROCM_LIBRARY_COUNT;
    while (library < ROCM_LIBRARY_COUNT && !text_starts_with(name, PREFIXES[library]))
        library++;
    run->last_category = category;
    return run->last_library = library;
}

static NameId row_message(Run *run, sqlite3_stmt *row, int column)
{
    JsonMembers data = row_json(run, row, column);
    return json_members_name(json_members_find(&data, "message"), &run->catalog.strings,
                             &run->repaired_strings);
}

/* The column correlation_id is another id, of the tool's own. The one that links calls and work is stack_id.
 */
static void read_event(void *context, sqlite3_stmt *row)
{
    enum {
        ID,
        CATEGORY,
        STACK_ID,
        DATA
    };
    Run *run = context;
    Event event = {.id = sqlite3_column_int64(row, ID),
                   .correlation = (uint32_t)sqlite3_column_int64(row, STACK_ID),
                   .library = library_of(run, row_string_id(row, CATEGORY))};
    event.message = event.library == ROCM_ROCTX ? row_message(run, row, DATA) : NO_NAME;
    run->events_out_of_order |=
        run->events.count > 0 && run->events.items[run->events.count - 1].id > event.id;
    *array_push(&run->events) = event;
}

/* rocprofv3 numbers the events from 1 without gaps, so a search is rarely needed. */
static const Event *event_of(Run *run, int64_t id)
{
    static const Event MISSING = {.library = ROCM_LIBRARY_COUNT};
    size_t guess = (size_t)id - 1;
    if (run->events_out_of_order)
        qsort(run->events.items, run->events.count, sizeof(Event), value_order);
    run->events_out_of_order = false;
    if (guess < run->events.count && run->events.items[guess].id == id)
        return &run->events.items[guess];
    const Event *found = run->events.count
                             ? bsearch(&id, run->events.items, run->events.count, sizeof(Event), value_order)
                             : NULL;
    return found ? found : &MISSING;
}

/* The columns that every table of timed records starts with. */
#define TIMED_COLUMNS "start", "end", "pid", "event_id"
enum {
    START,
    END,
    PID,
    EVENT,
    FIRST_OWN
};

static RocmInterval row_interval(sqlite3_stmt *row, const Event *event)
{
    return (RocmInterval){row_integer(row, START), row_integer(row, END), event->correlation};
}

static void read_region(void *context, sqlite3_stmt *row)
{
    enum {
        THREAD = FIRST_OWN,
        NAME
    };
    Run *run = context;
    RocmProcess *process = row_process(run, row, PID);
    const Event *event = event_of(run, row_integer(row, EVENT));
    if (!process || event->library == ROCM_LIBRARY_COUNT)
        return;
    RocmCall call = {row_interval(row, event), row_thread(run, row, THREAD),
                     .operation = row_string_id(row, NAME), .library = event->library};
    if (event->library == ROCM_ROCTX)
        *id_map_at(&process->messages, event->correlation, 0) = event->message;
    rocm_add_call(process, &call);
}

static void read_dispatch(void *context, sqlite3_stmt *row)
{
    enum {
        AGENT = FIRST_OWN,
        QUEUE,
        STREAM,
        KERNEL,
        SHARED_BYTES,
        WORKGROUP,
        WORK_ITEMS = WORKGROUP + 3
    };
    RocmProcess *process = row_process(context, row, PID);
    RocmWork work = {row_integer(row, AGENT), row_integer(row, QUEUE), row_integer(row, STREAM),
                     .kernel = row_integer(row, KERNEL), .shared_bytes = row_integer(row, SHARED_BYTES)};
    for (int axis = 0; axis < 3; axis++) {
        work.workgroup[axis] = row_integer(row, WORKGROUP + axis);
        work.work_items[axis] = row_integer(row, WORK_ITEMS + axis);
    }
    if (process)
        rocm_add_dispatch(process, row_interval(row, event_of(context, row_integer(row, EVENT))), &work,
                          false);
}

static void read_copy(void *context, sqlite3_stmt *row)
{
    enum {
        SOURCE = FIRST_OWN,
        TARGET,
        STREAM,
        NAME,
        BYTES
    };
    RocmProcess *process = row_process(context, row, PID);
    if (process)
        rocm_add_copy(process, row_interval(row, event_of(context, row_integer(row, EVENT))),
                      row_integer(row, SOURCE), row_integer(row, TARGET), row_integer(row, STREAM),
                      row_string_id(row, NAME), row_integer(row, BYTES));
}

/* Scratch memory has no address, so its frees could not be matched. */
static void read_allocation(void *context, sqlite3_stmt *row)
{
    enum {
        THREAD = FIRST_OWN,
        AGENT,
        ADDRESS,
        BYTES,
        TYPE,
        LEVEL
    };
    RocmProcess *process = row_process(context, row, PID);
    bool is_free = row_equals(row, TYPE, "FREE");
    if (process && (is_free || row_equals(row, TYPE, "ALLOC")) && !row_equals(row, LEVEL, "SCRATCH"))
        rocm_add_allocation(process,
                            &(RocmAllocation){row_integer(row, START), row_thread(context, row, THREAD),
                                              row_integer(row, AGENT), row_integer(row, ADDRESS),
                                              row_integer(row, BYTES), is_free});
}

const TableReader ROCPD_TABLES[] = {
    {"rocpd_string", 2, {"id", "string"}, read_string},
    {PROCESS_TABLE, 1, {"id", "command", "environment"}, read_process},
    {"rocpd_info_thread", 2, {"id", "tid"}, read_thread},
    {"rocpd_info_agent", 2, {"id", "type", "type_index", "product_name", "name", "extdata"}, read_agent},
    {"rocpd_info_kernel_symbol",
     1,
     {"id", "kernel_name", "display_name", "arch_vgpr_count", "accum_vgpr_count"},
     read_symbol},
    {"rocpd_event", 1, {"id", "category_id", "stack_id", "extdata"}, read_event},
    {"rocpd_region", 2, {TIMED_COLUMNS, "tid", "name_id"}, read_region},
    {"rocpd_kernel_dispatch",
     2,
     {TIMED_COLUMNS, "agent_id", "queue_id", "stream_id", "kernel_id", "group_segment_size",
      "workgroup_size_x", "workgroup_size_y", "workgroup_size_z", "grid_size_x", "grid_size_y",
      "grid_size_z"},
     read_dispatch},
    {"rocpd_memory_copy",
     2,
     {TIMED_COLUMNS, "src_agent_id", "dst_agent_id", "stream_id", "name_id", "size"},
     read_copy},
    {"rocpd_memory_allocate",
     2,
     {TIMED_COLUMNS, "tid", "agent_id", "address", "size", "type", "level"},
     read_allocation},
};
const size_t ROCPD_TABLE_COUNT = COUNT_OF(ROCPD_TABLES);

static bool read_tables(Database *database, const char *suffix, Run *run)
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

static void free_run(Run *run)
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
    Run run = {database->limits,     processes,     .last_category = UNKNOWN, .last_tid = UNKNOWN,

               .last_process = NONE, .error = error};
    size_t first = processes->count;
    bool good = read_tables(database, suffix, &run),
         has_counters = has_rows(database, "rocpd_pmc_event", suffix);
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
        error_set(error, "not a trace: it is an SQLite database, but lacks rocprofv3's table " PROCESS_TABLE);
    return database->cut_short ? IMPORT_FAILED : NOT_A_TRACE;
}

ImportResult rocpd_read(Database *database, const ImportFile *file, TraceList *traces, Error *error)
{
    Names tables = {0};
    database_list_tables(database, PROCESS_TABLE, &tables);
    RocmProcessList processes = {0};
    bool good = true;
    for (NameId table = 1; good && table < names_limit(&tables); table++)
        good = read_run(database, names_text(&tables, table) + strlen(PROCESS_TABLE), &processes, error);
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
