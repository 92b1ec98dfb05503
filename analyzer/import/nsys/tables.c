/* The tables of an Nsight Systems export, and what each row adds to the trace of its process. */
#include "import/nsys/export.h"

#include "import/spelling.h"
#include "model/call_errors.h"

#include <stdio.h>

enum {
    ID_BITS = 24, /* the width of the pid, and of the tid, in a globalPid or globalTid */
    MOST_PROCESSES = 1 << 16,
    MOST_GPUS = 128, /* every process gets a copy of the list, so its length needs a bound */
    NOT_READY = 600, /* cudaErrorNotReady, CUDA_ERROR_NOT_READY */
    MEMORY_PAGEABLE = 0,
    MEMORY_PINNED = 1
};

/* The columns that every table of device work starts with. */
#define DEVICE_COLUMNS "start", "end", "globalPid", "deviceId", "streamId", "correlationId"
enum {
    START,
    END,
    GLOBAL_ID,
    DEVICE,
    STREAM,
    CORRELATION,
    FIRST_EXTRA /* the first of the table's own columns */
};

static int64_t process_id(int64_t global_id)
{
    return global_id == UNKNOWN ? 0 : (int64_t)((uint64_t)global_id >> ID_BITS);
}

static NsysProcess *known_process(NsysExport *export, int64_t global_id)
{
    uint32_t index = id_map_get(&export->process_index, (uint64_t)process_id(global_id), 0);
    return index == NONE ? NULL : &export->processes.items[index];
}

static NsysProcess *process_of(NsysExport *export, int64_t global_id)
{
    NsysProcess *known = known_process(export, global_id);
    if (known)
        return known;
    int64_t id = process_id(global_id);
    if (export->processes.count == MOST_PROCESSES) {
        export->skipped_events++;
        return NULL;
    }
    *id_map_at(&export->process_index, (uint64_t)id, 0) = (uint32_t) export->processes.count;
    NsysProcess *process = array_push(&export->processes);
    *process = (NsysProcess){.id = id, .trace = trace_new(), .rank = UNKNOWN, .last_ns = -TIME_LIMIT_NS};
    return process;
}

/* Returns -1 unless the cell holds a number from 0 to INT32_MAX. */
static int32_t row_int32(sqlite3_stmt *row, int column)
{
    int64_t value = row_integer(row, column);
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

static uint32_t row_correlation(sqlite3_stmt *row, int column)
{
    int64_t value = row_integer(row, column);
    return value == UNKNOWN ? 0 : (uint32_t)value;
}

static int64_t row_time(const NsysExport *export, sqlite3_stmt *row, int column)
{
    int64_t time_ns = row_integer(row, column);
    time_ns = time_ns == UNKNOWN ? UNKNOWN : value_add(time_ns, export->origin_ns);
    return time_ns > -TIME_LIMIT_NS && time_ns < TIME_LIMIT_NS ? time_ns : UNKNOWN;
}

static const char *string_of(const NsysExport *export, int64_t id)
{
    uint32_t name = id_map_get(&export->string_ids, (uint64_t)id, 0);
    return name == NONE ? "" : names_text(&export->strings, name);
}

typedef NameId Spelling(Names *names, const char *text, size_t length);

static NameId name_of(const NsysExport *export, NsysProcess *process, int64_t id, Spelling *spell)
{
    uint32_t *name = id_map_at(&process->names, (uint64_t)id, (uintptr_t)spell);
    if (*name == NONE) {
        const char *text = string_of(export, id);
        *name = *text ? spell(&process->trace->names, text, strlen(text))
                      : names_add(&process->trace->names, UNNAMED);
    }
    return *name;
}

static NameId row_name(NsysExport *export, sqlite3_stmt *row, int column)
{
    const char *text = row_text(row, column, &export->scratch, &export->repaired_strings);
    return text ? names_add(&export->strings, text) : NO_NAME;
}

static void read_origin(void *context, sqlite3_stmt *row)
{
    int64_t origin_ns = row_integer(row, 0);
    ((NsysExport *)context)->origin_ns = origin_ns > 0 && origin_ns < TIME_LIMIT_NS / 4 * 3 ? origin_ns : 0;
}

static void read_string(void *context, sqlite3_stmt *row)
{
    NsysExport *export = context;
    *id_map_at(&export->string_ids, (uint64_t)row_integer(row, 0), 0) = row_name(export, row, 1);
}

static Device *gpu_of(NsysExport *export, int32_t id)
{
    ARRAY_FOR_EACH (gpu, &export->gpus)
        if (gpu->id == id)
            return gpu;
    if (export->gpus.count == MOST_GPUS)
        return NULL;
    Device *gpu = array_push(&export->gpus);
    *gpu = device_unknown(id);
    return gpu;
}

/* Returns UNKNOWN unless the cell holds a positive number. */
static int64_t row_positive(sqlite3_stmt *row, int column)
{
    int64_t value = row_integer(row, column);
    return value > 0 ? value : UNKNOWN;
}

static void read_gpu(void *context, sqlite3_stmt *row)
{
    enum {
        NSIGHT_ID,
        NAME,
        CUDA_ID,
        MAJOR,
        MINOR,
        MULTIPROCESSORS,
        MEMORY,
        BANDWIDTH,
        CLOCK,
        CACHE,
        MOST_WARPS,
        MOST_BLOCKS,
        MOST_REGISTERS,
        MOST_SHARED
    };
    Device device = device_unknown(row_int32(row, row_int32(row, CUDA_ID) >= 0 ? CUDA_ID : NSIGHT_ID));
    device.name = row_name(context, row, NAME);
    if (row_int32(row, MAJOR) > 0 && row_int32(row, MINOR) >= 0) {
        device.compute_major = row_int32(row, MAJOR);
        device.compute_minor = row_int32(row, MINOR);
    }
    device.multiprocessors = row_positive(row, MULTIPROCESSORS);
    device.memory_bytes = row_positive(row, MEMORY);
    device.peak_bytes_per_second = row_positive(row, BANDWIDTH);
    device.clock_hz = row_positive(row, CLOCK);
    device.cache_bytes = row_positive(row, CACHE);
    device.limits.threads = value_scaled(row_integer(row, MOST_WARPS), WARP_THREADS);
    device.limits.blocks = row_positive(row, MOST_BLOCKS);
    device.limits.registers = row_positive(row, MOST_REGISTERS);
    device.limits.shared_bytes = row_positive(row, MOST_SHARED);
    Device *known = gpu_of(context, device.id);
    if (known)
        device_merge(known, &device);
}

static uint32_t row_stream(const NsysProcess *process, sqlite3_stmt *row)
{
    return trace_stream(process->trace, 0, row_int32(row, DEVICE), value_max(row_integer(row, STREAM), 0));
}

/* Adds a device event, and sets `process` to its process. Returns NULL if the row is skipped. */
static DeviceEvent *add_device_event(NsysExport *export, sqlite3_stmt *row, EventType type,
                                     NsysProcess **process)
{
    if (!(*process = process_of(export, row_integer(row, GLOBAL_ID))))
        return NULL;
    int64_t start_ns = row_time(export, row, START), end_ns = row_time(export, row, END);
    bool timed = start_ns != UNKNOWN && end_ns >= start_ns && end_ns != export->origin_ns;
    DeviceEvent *event = array_push(&(*process)->trace->device);
    *event = (DeviceEvent){.start_ns = timed ? start_ns : 0,
                           .end_ns = timed ? end_ns : 0,
                           .launch_shape = NONE,
                           .detail = NONE,
                           .correlation = row_correlation(row, CORRELATION),
                           .stream = row_stream(*process, row),
                           .type = type,
                           .flags = timed ? 0 : DEVICE_UNTIMED};
    if (timed)
        (*process)->last_ns = value_max((*process)->last_ns, end_ns);
    if (type != EVENT_KERNEL)
        event->bytes = row_integer(row, FIRST_EXTRA) >= 0 ? row_integer(row, FIRST_EXTRA) : UNKNOWN;
    return event;
}

static void read_kernel(void *context, sqlite3_stmt *row)
{
    enum {
        NAMES = FIRST_EXTRA,
        GRID = NAMES + 3,
        BLOCK = GRID + 3,
        REGISTERS = BLOCK + 3,
        STATIC_SHARED,
        DYNAMIC_SHARED
    };
    NsysProcess *process;
    DeviceEvent *event = add_device_event(context, row, EVENT_KERNEL, &process);
    if (!event)
        return;
    int column = NAMES;
    while (column + 1 < GRID && !*string_of(context, row_integer(row, column)))
        column++;
    event->name = name_of(context, process, row_integer(row, column), spelling_demangled);
    int64_t fixed = row_int32(row, STATIC_SHARED), dynamic = row_int32(row, DYNAMIC_SHARED);
    LaunchShape shape = {.registers = row_int32(row, REGISTERS),
                         .shared_bytes =
                             fixed < 0 || dynamic < 0 ? -1 : (int32_t)value_min(fixed + dynamic, INT32_MAX)};
    for (int i = 0; i < 3; i++) {
        shape.grid[i] = row_int32(row, GRID + i);
        shape.block[i] = row_int32(row, BLOCK + i);
    }
    event->launch_shape = trace_launch_shape(process->trace, &shape);
}

/* By default, Nsight times a graph launch as a whole and does not list its kernels. */
static void read_graph(void *context, sqlite3_stmt *row)
{
    NsysProcess *process;
    DeviceEvent *event = add_device_event(context, row, EVENT_KERNEL, &process);
    if (!event)
        return;
    char name[32];
    snprintf(name, sizeof name, "CUDA graph %d", row_int32(row, FIRST_EXTRA));
    event->name = names_add(&process->trace->names, name);
    trace_add_note(
        process->trace,
        "Each CUDA graph counts as one kernel; run nsys with --cuda-graph-trace=node to see its kernels.");
}

static void read_copy(void *context, sqlite3_stmt *row)
{
    enum {
        KIND = FIRST_EXTRA + 1,
        SOURCE_KIND,
        TARGET_KIND,
        MIGRATION_CAUSE
    };
    enum {
        FIRST_MIGRATION = 11,
        CAUSE_USER = 1 /* in ENUM_CUDA_UNIF_MEM_MIGRATION */
    };
    /* Indexed by Nsight's ENUM_CUDA_MEMCPY_OPER. CUDA arrays count as device memory, and 11 to 13 are
     * migrations of unified memory. */
    static const Direction DIRECTIONS[] = {DIRECTION_UNKNOWN, DIRECTION_H2D, DIRECTION_D2H, DIRECTION_H2D,
                                           DIRECTION_D2H,     DIRECTION_D2D, DIRECTION_D2D, DIRECTION_D2D,
                                           DIRECTION_D2D,     DIRECTION_H2H, DIRECTION_P2P, DIRECTION_H2D,
                                           DIRECTION_D2H,     DIRECTION_D2D};
    static const char *const NAMES[DIRECTION_COUNT] = {
        [DIRECTION_UNKNOWN] = "Memcpy",  [DIRECTION_H2D] = "Memcpy HtoD", [DIRECTION_D2H] = "Memcpy DtoH",
        [DIRECTION_D2D] = "Memcpy DtoD", [DIRECTION_P2P] = "Memcpy PtoP", [DIRECTION_H2H] = "Memcpy HtoH"};
    NsysProcess *process;
    DeviceEvent *event = add_device_event(context, row, EVENT_MEMCPY, &process);
    if (!event)
        return;
    size_t kind = (size_t)row_integer(row, KIND);
    event->direction = kind < COUNT_OF(DIRECTIONS) ? DIRECTIONS[kind] : DIRECTION_UNKNOWN;
    event->name = names_add(&process->trace->names, NAMES[event->direction]);
    if (kind >= FIRST_MIGRATION && kind < COUNT_OF(DIRECTIONS))
        event->flags |=
            DEVICE_MIGRATION | (row_integer(row, MIGRATION_CAUSE) == CAUSE_USER ? DEVICE_PREFETCH : 0);
    else if (row_integer(row, SOURCE_KIND) == MEMORY_PAGEABLE ||
             row_integer(row, TARGET_KIND) == MEMORY_PAGEABLE)
        event->flags |= DEVICE_PAGEABLE;
}

static void read_memset(void *context, sqlite3_stmt *row)
{
    NsysProcess *process;
    DeviceEvent *event = add_device_event(context, row, EVENT_MEMSET, &process);
    if (event)
        event->name = names_add(&process->trace->names, "Memset");
}

/* The CPU's faults have a row each, with neither an end nor a device. */
static void read_page_faults(void *context, sqlite3_stmt *row)
{
    enum {
        COUNT = DEVICE + 1
    };
    NsysProcess *process = process_of(context, row_integer(row, GLOBAL_ID));
    int64_t start_ns = row_time(context, row, START), end_ns = row_time(context, row, END);
    if (process)
        trace_add_page_faults(process->trace,
                              (PageFaults){start_ns, value_max(start_ns, end_ns), row_int32(row, DEVICE),
                                           value_max(row_int32(row, COUNT), 1)});
}

static void read_context(void *context, sqlite3_stmt *row)
{
    enum {
        PID,
        CONTEXT_DEVICE,
        DEFAULT_STREAM
    };
    NsysExport *export = context;
    ARRAY_FOR_EACH (process, &export->processes)
        if ((process->id & ((1 << ID_BITS) - 1)) == row_integer(row, PID))
            trace_mark_default_stream(process->trace, (Stream){.device = row_int32(row, CONTEXT_DEVICE),
                                                               .id = row_integer(row, DEFAULT_STREAM)});
}

/* Stores the stream and the awaited event of the row's call, so that read_call() can attach them later. */
static void describe_call(NsysProcess *process, sqlite3_stmt *row, uint32_t awaited)
{
    HostDetail detail = host_detail_empty();
    detail.stream = row_int32(row, STREAM) >= 0 ? row_stream(process, row) : NONE;
    detail.awaited = awaited;
    *id_map_at(&process->call_details, row_correlation(row, CORRELATION), 0) =
        trace_add_detail(process->trace, &detail);
}

static void read_event_record(void *context, sqlite3_stmt *row)
{
    NsysProcess *process = process_of(context, row_integer(row, GLOBAL_ID));
    if (!process)
        return;
    describe_call(process, row, 0);
    if (row_integer(row, FIRST_EXTRA + 1) != UNKNOWN)
        *id_map_at(&process->event_records, (uint64_t)row_integer(row, FIRST_EXTRA),
                   (uint64_t)row_integer(row, FIRST_EXTRA + 1)) = row_correlation(row, CORRELATION);
}

static void read_wait(void *context, sqlite3_stmt *row)
{
    NsysProcess *process = process_of(context, row_integer(row, GLOBAL_ID));
    if (!process)
        return;
    uint32_t record = id_map_get(&process->event_records, (uint64_t)row_integer(row, FIRST_EXTRA),
                                 (uint64_t)row_integer(row, FIRST_EXTRA + 1));
    describe_call(process, row, record == NONE ? 0 : record);
}

static MemoryPlace place_of(int64_t memory_kind, int32_t device)
{
    if (memory_kind == MEMORY_PAGEABLE || memory_kind == MEMORY_PINNED)
        return place_on_host(memory_kind == MEMORY_PINNED ? PLACE_PINNED : PLACE_CPU);
    return place_on_gpu(device);
}

/* The row has no thread. The event is put on the process's main thread, and read_call() corrects that
 * later. */
static void read_allocation(void *context, sqlite3_stmt *row)
{
    enum {
        BYTES = FIRST_EXTRA,
        ADDRESS,
        KIND,
        IS_FREE
    };
    NsysExport *export = context;
    NsysProcess *process = process_of(export, row_integer(row, GLOBAL_ID));
    int64_t time_ns = row_time(export, row, START), bytes = row_integer(row, BYTES),
            kind = row_integer(row, KIND);
    if (!process || time_ns == UNKNOWN || bytes < 0) {
        export->skipped_events += process != NULL;
        return;
    }
    Trace *trace = process->trace;
    *id_map_at(&process->call_memory, row_correlation(row, CORRELATION), 0) = (uint32_t)trace->memory.count;
    *array_push(&trace->memory) = (MemoryEvent){
        .time_ns = time_ns,
        .bytes = row_integer(row, IS_FREE) == 1 ? -bytes : bytes,
        .address = row_integer(row, ADDRESS) == UNKNOWN ? 0 : (uint64_t)row_integer(row, ADDRESS),
        .totals = {UNKNOWN, UNKNOWN},
        .place = trace_place(trace, place_of(kind, row_int32(row, DEVICE))),
        .thread = trace_thread(trace, 0, process->id & ((1 << ID_BITS) - 1)),
        .source = MEMORY_DRIVER};
}

static HostEvent *add_host_event(NsysExport *export, sqlite3_stmt *row, NsysProcess **process)
{
    int64_t global_id = row_integer(row, GLOBAL_ID);
    if (!(*process = process_of(export, global_id)))
        return NULL;
    bool open = sqlite3_column_type(row, END) == SQLITE_NULL;
    int64_t start_ns = row_time(export, row, START), end_ns = open ? start_ns : row_time(export, row, END);
    uint32_t thread = trace_thread((*process)->trace, 0, global_id & ((1 << ID_BITS) - 1));
    if (start_ns == UNKNOWN || end_ns < start_ns || thread == NONE) {
        export->skipped_events++;
        return NULL;
    }
    (*process)->last_ns = value_max((*process)->last_ns, end_ns);
    HostEvent *event = array_push(&(*process)->trace->host);
    *event = (HostEvent){.start_ns = start_ns,
                         .end_ns = end_ns,
                         .detail = NONE,
                         .thread = thread,
                         .flags = open ? HOST_UNFINISHED : 0};
    return event;
}

static void read_call(void *context, sqlite3_stmt *row)
{
    enum {
        NAME = GLOBAL_ID + 1,
        CALL_CORRELATION,
        RESULT
    };
    NsysProcess *process;
    HostEvent *event = add_host_event(context, row, &process);
    if (!event)
        return;
    event->type = EVENT_RUNTIME;
    process->calls_cuda = true;
    event->name = name_of(context, process, row_integer(row, NAME), spelling_api_name);
    event->correlation = row_correlation(row, CALL_CORRELATION);
    event->detail = event->correlation ? id_map_get(&process->call_details, event->correlation, 0) : NONE;
    int64_t result = row_integer(row, RESULT);
    if (result != UNKNOWN && result != 0 && result != NOT_READY) {
        event->flags |= HOST_FAILED;
        event->detail = detail_with_error(process->trace, event->detail, event->name, result);
    }
    uint32_t memory = event->correlation ? id_map_get(&process->call_memory, event->correlation, 0) : NONE;
    if (memory != NONE)
        process->trace->memory.items[memory].thread = event->thread;
}

static void read_schema_entry(void *context, sqlite3_stmt *row)
{
    enum {
        DOMAIN,
        SCHEMA,
        INDEX,
        NAME,
        OFFSET
    };
    /* An offset of 0 is stored as NULL. In any entry but the first, it means that the offset is not stated.
     */
    int64_t offset =
        row_integer(row, INDEX) == 0 ? value_max(row_integer(row, OFFSET), 0) : row_positive(row, OFFSET);
    const char *name = (const char *)sqlite3_column_text(row, NAME);
    if (name)
        nccl_add_schema_entry(&((NsysExport *)context)->payload_offsets, row_integer(row, DOMAIN),
                              row_integer(row, SCHEMA), name, offset);
}

/* The columns of NVTX_EVENTS. */
enum {
    RANGE_TYPE = GLOBAL_ID + 1,
    RANGE_TEXT,
    RANGE_TEXT_ID,
    RANGE_DOMAIN,
    RANGE_ENDING_THREAD,
    RANGE_JSON,
    RANGE_JSON_ID,
    RANGE_BYTES
};

static void read_nccl_payload(NsysExport *export, sqlite3_stmt *row, NsysProcess *process, HostEvent *call)
{
    NcclPayload payload = {.json = (const char *)sqlite3_column_text(row, RANGE_JSON),
                           .bytes = sqlite3_column_blob(row, RANGE_BYTES),
                           .domain = row_integer(row, RANGE_DOMAIN)};
    payload.size = payload.bytes ? sqlite3_column_bytes(row, RANGE_BYTES) : 0;
    if (!payload.json && row_integer(row, RANGE_JSON_ID) != UNKNOWN)
        payload.json = string_of(export, row_integer(row, RANGE_JSON_ID));
    if (payload.json || payload.bytes)
        nccl_describe_call(process->trace, &process->communicators, &export->payload_offsets, &payload, call);
}

static unsigned crossing_flags(sqlite3_stmt *row)
{
    int64_t ending = row_integer(row, RANGE_ENDING_THREAD);
    return HOST_MAY_CROSS | (ending > 0 && ending != row_integer(row, GLOBAL_ID) ? HOST_CHANGES_THREAD : 0);
}

static void read_range(void *context, sqlite3_stmt *row)
{
    /* These values of Nsight's ENUM_NSYS_EVENT_TYPE are push/pop and start/end ranges, from the program
     * (59, 60) or from an NVTXT file (70, 71). */
    int64_t type = row_integer(row, RANGE_TYPE);
    bool may_cross = type == 60 || type == 71;
    bool is_range =
        type == UNKNOWN ? row_integer(row, END) != UNKNOWN : type == 59 || type == 70 || may_cross;
    NsysExport *export = context;
    NsysProcess *process;
    HostEvent *event = is_range ? add_host_event(export, row, &process) : NULL;
    if (!event)
        return;
    const char *text = row_text(row, RANGE_TEXT, &export->scratch, &export->repaired_strings);
    nvtx_classify(process->trace, text && *text ? text : string_of(export, row_integer(row, RANGE_TEXT_ID)),
                  row_integer(row, RANGE_DOMAIN) <= 0, event);
    if (may_cross)
        event->flags |= crossing_flags(row);
    if (event->type == EVENT_COMMUNICATION || event->type == EVENT_INTERNAL)
        read_nccl_payload(export, row, process, event);
}

static void read_mpi_rank(void *context, sqlite3_stmt *row)
{
    NsysProcess *process = known_process(context, row_integer(row, 0));
    if (process && row_int32(row, 1) >= 0)
        process->rank = row_int32(row, 1);
}

/* Nsight warns about CUDA events even for a process that never uses CUDA, such as a launcher. */
static void read_diagnostic(void *context, sqlite3_stmt *row)
{
    NsysExport *export = context;
    const char *message = (const char *)sqlite3_column_text(row, 0);
    NsysLosses losses = nsys_losses_in(message ? message : "");
    NsysProcess *process = known_process(export, row_integer(row, 1));
    if (process && (process->calls_cuda || process->trace->device.count > 0)) {
        nsys_count_losses(process->trace, losses);
        return;
    }
    export->losses.dropped = value_add(export->losses.dropped, losses.dropped);
    export->losses.warnings += row_integer(row, 1) <= 0 ? losses.warnings : 0;
}

const TableReader NSYS_TABLES[] = {
    {"TARGET_INFO_SESSION_START_TIME", 0, {"utcEpochNs"}, read_origin},
    {"StringIds", 2, {"id", "value"}, read_string},
    {"TARGET_INFO_GPU",
     0,
     {"id", "name", "cuDevice", "computeMajor", "computeMinor", "smCount", "totalMemory", "memoryBandwidth",
      "clockRate", "l2CacheSize", "maxWarpsPerSm", "maxBlocksPerSm", "maxRegistersPerSm", "maxShmemPerSm"},
     read_gpu},
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     2,
     {DEVICE_COLUMNS, "demangledName", "mangledName", "shortName", "gridX", "gridY", "gridZ", "blockX",
      "blockY", "blockZ", "registersPerThread", "staticSharedMemory", "dynamicSharedMemory"},
     read_kernel},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", 2, {DEVICE_COLUMNS, "graphId"}, read_graph},
    {"CUPTI_ACTIVITY_KIND_MEMCPY",
     2,
     {DEVICE_COLUMNS, "bytes", "copyKind", "srcKind", "dstKind", "migrationCause"},
     read_copy},
    {"CUPTI_ACTIVITY_KIND_MEMSET", 2, {DEVICE_COLUMNS, "bytes"}, read_memset},
    {"CUDA_UM_GPU_PAGE_FAULT_EVENTS",
     2,
     {"start", "end", "globalPid", "deviceId", "numberOfPageFaults"},
     read_page_faults},
    {"CUDA_UM_CPU_PAGE_FAULT_EVENTS",
     1,
     {"start", "end", "globalPid", "deviceId", "numberOfPageFaults"},
     read_page_faults},
    {"TARGET_INFO_CUDA_CONTEXT_INFO", 0, {"processId", "deviceId", "nullStreamId"}, read_context},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", 0, {DEVICE_COLUMNS, "eventId", "eventSyncId"}, read_event_record},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", 0, {DEVICE_COLUMNS, "eventId", "eventSyncId"}, read_wait},
    {"CUDA_GPU_MEMORY_USAGE_EVENTS",
     1,
     {DEVICE_COLUMNS, "bytes", "address", "memKind", "memoryOperationType"},
     read_allocation},
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     2,
     {"start", "end", "globalTid", "nameId", "correlationId", "returnValue"},
     read_call},
    {"NVTX_PAYLOAD_SCHEMA_ENTRIES", 0, {"domainId", "schemaId", "idx", "name", "offset"}, read_schema_entry},
    {"NVTX_EVENTS",
     2,
     {"start", "end", "globalTid", "eventType", "text", "textId", "domainId", "endGlobalTid", "jsonText",
      "jsonTextId", "binaryData"},
     read_range},
    {"MPI_RANKS", 0, {"globalTid", "rank"}, read_mpi_rank},
    {"DIAGNOSTIC_EVENT", 0, {"text", "globalPid"}, read_diagnostic},
};
const size_t NSYS_TABLE_COUNT = COUNT_OF(NSYS_TABLES);
