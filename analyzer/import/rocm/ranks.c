/* Decides which processes of a file are ranks. rocprofv3 follows every process that the program starts, so a
 * run also has records of launchers and of helpers that never use a GPU. */
#include "import/rocm/process.h"

typedef struct {
    size_t active, with_device_work, with_events;
    RocmProcess *worker; /* the last one with device work */
} Census;

static Census take_census(const RocmProcessList *processes)
{
    Census census = {0};
    ARRAY_FOR_EACH (process, processes) {
        census.active += process->is_active;
        census.with_events += process->is_active || process->trace->host.count > 0;
        census.with_device_work += process->trace->device.count > 0;
        census.worker = process->trace->device.count > 0 ? process : census.worker;
    }
    return census;
}

/* Merges the other active processes into the only one that has device work. */
static bool absorb_helpers(RocmProcessList *processes, RocmProcess *worker, Error *error)
{
    uint32_t position = 0;
    ARRAY_FOR_EACH (helper, processes) {
        if (helper == worker || !helper->is_active)
            continue;
        position++;
        ARRAY_FOR_EACH (thread, &helper->trace->threads)
            thread->process = position;
        bool absorbed = trace_absorb(worker->trace, helper->trace);
        helper->trace = NULL;
        if (!absorbed)
            return error_set(error, "it has more than %d threads", MOST_THREADS_IN_A_TRACE);
    }
    return true;
}

/* If no process is active, the first one stands for the file. */
static void move_traces(RocmProcessList *processes, bool any_active, TraceList *traces)
{
    ARRAY_FOR_EACH (process, processes)
        if (process->trace && (any_active ? process->is_active : process == processes->items)) {
            *array_push(traces) = process->trace;
            process->trace = NULL;
        }
}

ImportResult rocm_move_ranks(RocmProcessList *processes, bool cut_short, bool found_in_folder,
                             TraceList *traces, Error *error)
{
    Census census = take_census(processes);
    if (cut_short && census.with_events == 0) {
        error_set(error, "it is cut short before any event");
        return IMPORT_FAILED;
    }
    if (!cut_short && (found_in_folder ? census.active : census.with_events) == 0) {
        error_set(error,
                  "not a trace: rocprofv3 wrote it, but it has no events; use the files named *_results.db "
                  "or *_results.json of a run with --runtime-trace");
        return NOT_A_TRACE;
    }
    if (census.with_device_work == 1 && !absorb_helpers(processes, census.worker, error))
        return IMPORT_FAILED;
    move_traces(processes, census.active > 0, traces);
    traces->items[traces->count - 1]->health[HEALTH_TRUNCATED_FILES] += cut_short;
    return IMPORTED;
}
