/* Reads from a file's header how its process ran and ended, and what was lost from the recording. */
#include "import/native/file_import.h"

static bool window_is_open(const KspanFile *header)
{
    return header->flags & KSPAN_FILE_WINDOW_OPEN;
}

static ExitStatus status_of(const NativeFile *file)
{
    if (file->wait_status != PACKED_NO_STATUS)
        return exit_status_of_wait(file->wait_status);
    if (file->header.state == KSPAN_EXITED)
        return (ExitStatus){ENDING_EXIT, file->header.exit_status & UINT8_MAX};
    if (file->header.state == KSPAN_REPLACED)
        return (ExitStatus){.ending = ENDING_EXEC};
    return (ExitStatus){.ending = file->running ? ENDING_RUNNING : ENDING_CUT_SHORT};
}

static DeviceTiming timing_of(const KspanFile *header)
{
    bool by_events = header->timings & KSPAN_TIMING_EVENTS;
    if (header->timings & KSPAN_TIMING_CUPTI)
        return by_events ? DEVICE_TIMING_CUPTI_AND_EVENTS : DEVICE_TIMING_CUPTI;
    return by_events ? DEVICE_TIMING_EVENTS : DEVICE_TIMING_NONE;
}

static void describe_process(Trace *trace, const NativeFile *file)
{
    const KspanFile *header = &file->header;
    RunInfo *run = &trace->run;
    run->format = names_add(&trace->names, NATIVE_FORMAT_NAME);
    run->is_native = true;
    run->has_all_calls = header->optional_features & KSPAN_FEATURE_ALL_CALLS;
    run->has_older_memory =
        header->optional_features & KSPAN_FEATURE_LEDGER && !(header->flags & KSPAN_FILE_LEDGER_FULL);
    trace_set_device_timing(trace, timing_of(header));
    run->status = status_of(file);
    run->own_exit_code = header->state == KSPAN_EXITED ? header->exit_status & UINT8_MAX : UNKNOWN;
    if (header->recorded_ns)
        run->process_cpu = (double)header->process_cpu_ns / (double)header->recorded_ns;
    if (header->system_total_ticks && header->system_busy_ticks <= header->system_total_ticks)
        run->system_cpu = (double)header->system_busy_ticks / (double)header->system_total_ticks;
    if (launcher_rank(header) >= 0) {
        trace->rank = header->rank;
        trace->world_size = value_max(header->world_size, 0);
    }
}

static void add_notes(Trace *trace, const NativeFile *file)
{
    const KspanFile *header = &file->header;
    if (file->running && header->state == KSPAN_RUNNING && window_is_open(header))
        trace_add_note(trace, "The program is still running: this is what it has recorded so far.");
    if (header->timings & KSPAN_TIMING_EVENTS)
        trace_add_note(trace, "Device times were taken with CUDA events, which can be off by tens of "
                              "microseconds and cover only calls to the shared CUDA runtime.");
}

static void count(Trace *trace, HealthProblem problem, uint64_t more)
{
    trace->health[problem] = value_add(trace->health[problem], more < INT64_MAX ? (int64_t)more : INT64_MAX);
}

void file_import_describe_run(FileImport *import)
{
    Trace *trace = import->trace;
    const NativeFile *file = import->file;
    const KspanFile *header = &file->header;
    if (import->process == 0)
        describe_process(trace, file);
    if (!import->helper)
        add_notes(trace, file);

    /* A file is not truncated if its window had closed before the process died. Nor is a helper's, because
     * helpers are normally killed. */
    bool ends_early = header->state == KSPAN_RUNNING && window_is_open(header) && !import->helper;
    count(trace, HEALTH_TRUNCATED_FILES, file->truncated || ends_early);
    count(trace, HEALTH_DROPPED_EVENTS, header->dropped_host);
    count(trace, HEALTH_DROPPED_EVENTS, header->dropped_device);
    count(trace, HEALTH_CUPTI_HANDOVERS, header->cupti_handovers);
    count(trace, HEALTH_CUPTI_FAILURES, (header->flags & KSPAN_FILE_CUPTI_FAILED) != 0);
}
