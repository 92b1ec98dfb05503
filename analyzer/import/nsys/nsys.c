/* The importer of the files that `nsys export --type sqlite` writes. It makes one trace for each rank. */
#include "import/format.h"
#include "import/nsys/export.h"
#include "import/rocm/rocm.h"

#include <stdlib.h>

static void free_export(NsysExport *export)
{
    ARRAY_FOR_EACH (process, &export->processes) {
        trace_free(process->trace);
        id_map_free(&process->names);
        id_map_free(&process->event_records);
        id_map_free(&process->call_details);
        id_map_free(&process->call_memory);
        nccl_free_communicators(&process->communicators);
    }
    array_free(&export->processes);
    names_free(&export->strings);
    id_map_free(&export->string_ids);
    id_map_free(&export->process_index);
    id_map_free(&export->payload_offsets);
    array_free(&export->gpus);
    array_free(&export->scratch);
}

static bool uses_device(const NsysProcess *process)
{
    return process->trace->device.count > 0;
}

/* Processes that used a device come first. Within each group, the order is by pid. */
static int compare_processes(const void *left, const void *right)
{
    const NsysProcess *a = left, *b = right;
    if (uses_device(a) != uses_device(b))
        return uses_device(a) ? -1 : 1;
    return a->id < b->id ? -1 : a->id > b->id;
}

static void finish_process(const NsysExport *export, const NsysProcess *process, uint32_t position)
{
    Trace *trace = process->trace;
    ARRAY_FOR_EACH (event, &trace->host)
        if (event->flags & HOST_UNFINISHED)
            event->end_ns = process->last_ns;
    nccl_complete_details(trace, &process->communicators);
    ARRAY_FOR_EACH (thread, &trace->threads)
        thread->process = position;
    ARRAY_FOR_EACH (stream, &trace->streams)
        stream->process = position;
    ARRAY_FOR_EACH (gpu, &export->gpus) {
        Device device = *gpu;
        device.name = names_add(&trace->names, names_text(&export->strings, gpu->name));
        trace_add_device(trace, &device);
    }
    trace_set_device_timing(trace, uses_device(process) ? DEVICE_TIMING_PROFILER : DEVICE_TIMING_NONE);
}

/* Moves the processes' traces to `traces`. An export does not record parent processes. So if only one
 * process uses a device, the others are merged into it as its helpers; otherwise each process is a rank. */
static bool move_traces(NsysExport *export, bool cut_short, TraceList *traces, Error *error)
{
    if (export->processes.count == 0 && cut_short)
        return error_set(error, "it is cut short before any event");
    if (export->processes.count == 0)
        *array_push(&export->processes) = (NsysProcess){.trace = trace_new(), .rank = UNKNOWN};
    NsysProcess *processes = export->processes.items;
    size_t count = export->processes.count;
    qsort(processes, count, sizeof *processes, compare_processes);
    bool one_rank = uses_device(processes) && (count == 1 || !uses_device(processes + 1));
    nsys_assign_ranks(processes, one_rank ? 1 : count);
    for (size_t i = 0; i < count; i++)
        finish_process(export, &processes[i], one_rank ? (uint32_t)i : 0);
    for (size_t i = 1; one_rank && i < count; i++) {
        bool absorbed = trace_absorb(processes->trace, processes[i].trace);
        processes[i].trace = NULL;
        if (!absorbed)
            return error_set(error, "it has more than %d threads", MOST_THREADS_IN_A_TRACE);
    }
    nsys_count_losses(processes->trace, export->losses);
    processes->trace->health[HEALTH_TRUNCATED_FILES] += cut_short;
    processes->trace->health[HEALTH_SKIPPED_EVENTS] += export->skipped_events;
    processes->trace->health[HEALTH_REPAIRED_STRINGS] += export->repaired_strings;
    for (size_t i = 0; i < count && processes[i].trace; i++) {
        *array_push(traces) = processes[i].trace;
        processes[i].trace = NULL;
    }
    return true;
}

static bool is_export(const Database *database, Error *error)
{
    if (database_has_table(database, "StringTable"))
        return error_set(
            error, "not a trace that kernspan reads: it seems to be nvprof's; record the run again with "
                   "`kernspan record`");
    for (size_t i = 0; i < NSYS_TABLE_COUNT; i++)
        if (database_has_table(database, NSYS_TABLES[i].name))
            return true;
    return error_set(error, "not a trace: it is an SQLite database, but has none of Nsight Systems' tables");
}

static ImportResult read_export(Database *database, TraceList *traces, Error *error)
{
    if (!is_export(database, error))
        return NOT_A_TRACE;
    NsysExport export = {0};
    bool good = true;
    for (size_t i = 0; good && i < NSYS_TABLE_COUNT; i++)
        good = database_read_table(database, &NSYS_TABLES[i], &export, error);
    good = good && move_traces(&export, database->cut_short, traces, error);
    free_export(&export);
    return good ? IMPORTED : IMPORT_FAILED;
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    Database database;
    bool opened = database_open(&database, file->path, file->input, &file->options->limits, error);
    ImportResult result = !opened                       ? IMPORT_FAILED
                          : rocpd_has_tables(&database) ? rocpd_read(&database, file, traces, error)
                                                        : read_export(&database, traces, error);
    database_close(&database);
    return result;
}

/* The first bytes show only that the file is an SQLite database. Its tables show whether Nsight or rocprofv3
 * wrote it. */
static FormatMatch recognize(const ImportFile *file)
{
    return import_file_starts_with(file, SQLITE_FILE_MAGIC, sizeof SQLITE_FILE_MAGIC) ? FORMAT_FALLBACK
                                                                                      : FORMAT_NO_MATCH;
}

const Importer nsys_importer = {
    .name = "nsys",
    .extension = ".sqlite",
    .recognize = recognize,
    .import = import,
};
