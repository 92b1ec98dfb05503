/* Stores the records of a process as they arrive. */
#include "import/rocm/process.h"

#include "model/call_errors.h"

#include "internal_launchers.h"

enum {
    HIP_NOT_READY = 600,     /* hipErrorNotReady, the answer of a query and not a failure */
    HIP_LAST_ERROR = 1 << 11 /* every hipError_t is smaller */
};

RocmProcess *rocm_add_process(RocmProcessList *processes, Error *error)
{
    if (processes->count == ROCM_MOST_PROCESSES) {
        error_set(error, "it has more than %d processes", ROCM_MOST_PROCESSES);
        return NULL;
    }
    RocmProcess *process = array_push(processes);
    *process = (RocmProcess){.trace = trace_new(), .last_thread = NONE};
    return process;
}

static uint32_t thread_of(RocmProcess *process, int64_t id)
{
    if (process->last_thread == NONE || process->last_thread_id != id)
        process->last_thread = trace_thread(process->trace, 0, value_max(id, 0));
    process->last_thread_id = id;
    return process->last_thread;
}

static bool is_usable(RocmInterval interval)
{
    return interval.start_ns >= 0 && interval.start_ns <= interval.end_ns && interval.end_ns < TIME_LIMIT_NS;
}

static uint32_t correlation_of(RocmInterval interval)
{
    return interval.correlation == UNKNOWN ? 0 : (uint32_t)interval.correlation;
}

/* The result is a union of 64 bits, and a hipError_t fills only the lower half. */
static bool is_error(int64_t result)
{
    uint32_t code = (uint32_t)result;
    return code != 0 && code != HIP_NOT_READY && code < HIP_LAST_ERROR;
}

static uint32_t error_detail(RocmProcess *process, int64_t result)
{
    return is_error(result) ? detail_with_error(process->trace, NONE, NO_NAME, (uint32_t)result) : NONE;
}

/* Until rocm_finish_host_events(), an event's name is its operation, and its type is its library. */
void rocm_add_call(RocmProcess *process, const RocmCall *call)
{
    uint32_t thread = thread_of(process, call->thread), correlation = correlation_of(call->interval);
    if (!is_usable(call->interval) || thread == NONE)
        process->trace->health[HEALTH_SKIPPED_EVENTS]++;
    else if (call->library == ROCM_HSA)
        *array_push(&process->hsa_calls) = (RocmHsaCall){call->interval.start_ns, thread, correlation};
    else
        *array_push(&process->trace->host) = (HostEvent){.start_ns = call->interval.start_ns,
                                                         .end_ns = call->interval.end_ns,
                                                         .name = call->operation,
                                                         .correlation = correlation,
                                                         .detail = error_detail(process, call->result),
                                                         .thread = thread,
                                                         .type = call->library,
                                                         .flags = is_error(call->result) ? HOST_FAILED : 0};
}

static DeviceEvent device_event(RocmProcess *process, RocmInterval interval, const RocmWork *work,
                                EventType type)
{
    bool timed = is_usable(interval) && interval.start_ns > 0;
    return (DeviceEvent){.start_ns = timed ? interval.start_ns : 0,
                         .end_ns = timed ? interval.end_ns : 0,
                         .launch_shape = NONE,
                         .detail = NONE,
                         .name = row_index_intern(&process->work_index, &process->work, work),
                         .correlation = correlation_of(interval),
                         .type = type,
                         .flags = timed ? 0 : DEVICE_UNTIMED};
}

void rocm_add_dispatch(RocmProcess *process, RocmInterval interval, const RocmWork *work, bool is_counted)
{
    DeviceEvent event = device_event(process, interval, work, EVENT_KERNEL);
    *(is_counted ? array_push(&process->counted) : array_push(&process->trace->device)) = event;
    process->has_counters |= is_counted;
}

/* A copy has no kernel, so that field holds its operation. */
void rocm_add_copy(RocmProcess *process, RocmInterval interval, int64_t source_agent, int64_t target_agent,
                   int64_t stream, uint32_t operation, int64_t bytes)
{
    RocmWork work = {.agent = target_agent,
                     .source_agent = source_agent,
                     .queue = UNKNOWN,
                     .stream = stream,
                     .kernel = operation};
    DeviceEvent event = device_event(process, interval, &work, EVENT_MEMCPY);
    event.bytes = bytes >= 0 ? bytes : UNKNOWN;
    *array_push(&process->trace->device) = event;
}

void rocm_add_allocation(RocmProcess *process, const RocmAllocation *allocation)
{
    bool timed = allocation->time_ns >= 0 && allocation->time_ns < TIME_LIMIT_NS;
    if (timed && (allocation->is_free || allocation->bytes >= 0) &&
        thread_of(process, allocation->thread) != NONE)
        *array_push(&process->allocations) = *allocation;
    else
        process->trace->health[HEALTH_SKIPPED_EVENTS]++;
}

static int64_t variable(const JsonMembers *environment, const char *name)
{
    int64_t value = json_members_integer(json_members_find(environment, name));
    return value >= 0 && value <= INT32_MAX ? value : UNKNOWN;
}

void rocm_read_environment(RocmProcess *process, JsonMembers *environment)
{
    Trace *trace = process->trace;
    for (const KspanLauncher *launcher = kspan_launchers(); launcher->rank && trace->rank == UNKNOWN;
         launcher++) {
        /* A batch script has SLURM_PROCID=0 too, and passes it on to every process that it starts. */
        bool is_task = !launcher->tasks || variable(environment, launcher->tasks) != UNKNOWN;
        if (launcher->numbers_machines || !is_task || variable(environment, launcher->rank) == UNKNOWN)
            continue;
        trace->rank = variable(environment, launcher->rank);
        trace->world_size = value_max(variable(environment, launcher->ranks), 0);
    }
}

static void free_records(RocmProcess *process)
{
    array_free(&process->work);
    row_index_free(&process->work_index);
    array_free(&process->counted);
    array_free(&process->allocations);
    array_free(&process->hsa_calls);
    id_map_free(&process->messages);
}

static bool has_calls(const Trace *trace)
{
    ARRAY_FOR_EACH (event, &trace->host)
        if (event->type == EVENT_RUNTIME)
            return true;
    return false;
}

void rocm_finish_process(RocmProcess *process, const RocmCatalog *catalog)
{
    Trace *trace = process->trace;
    trace->run.format = names_add(&trace->names, ROCM_FORMAT_NAME);
    rocm_finish_device_events(process, catalog);
    rocm_finish_host_events(process, catalog);
    rocm_finish_allocations(process, catalog);
    /* The runtime allocates when it starts, so allocations show activity only in a run without calls. */
    process->is_active |= trace->device.count > 0 || (trace->memory.count > 0 && trace->host.count == 0);
    trace_set_device_timing(trace, trace->device.count > 0 ? DEVICE_TIMING_PROFILER : DEVICE_TIMING_NONE);
    if (trace->device.count > 0 && !has_calls(trace))
        trace_add_note(trace, "The trace has no HIP calls, so it does not show why the GPU is idle. To find "
                              "out, record again with rocprofv3 --runtime-trace.");
    if (process->has_counters)
        trace_add_note(trace, "rocprofv3 collected counters, so it ran the kernels one at a time. The gaps "
                              "between them are longer than in a normal run.");
    free_records(process);
}

void rocm_free_processes(RocmProcessList *processes)
{
    ARRAY_FOR_EACH (process, processes) {
        trace_free(process->trace);
        free_records(process);
    }
    array_free(processes);
}
