/* The tables of rocpd, and what each row adds to its process. */
#include "base/text.h"
#include "import/rocm/rocpd.h"

#include <stdlib.h>

static NameId row_name(RocpdRun *run, sqlite3_stmt *row, int column)
{
    const char *text = row_text(row, column, &run->scratch, &run->repaired_strings);
    return text ? names_add(&run->catalog.strings, text) : NO_NAME;
}

static bool row_equals(sqlite3_stmt *row, int column, const char *text)
{
    return text_equal((const char *)sqlite3_column_text(row, column), text);
}

/* The value is valid until the next call. */
static JsonMembers row_json(RocpdRun *run, sqlite3_stmt *row, int column)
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
static RocmProcess *row_process(RocpdRun *run, sqlite3_stmt *row, int column)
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

static int64_t row_thread(RocpdRun *run, sqlite3_stmt *row, int column)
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
    RocpdRun *run = context;
    *id_map_at(&run->catalog.operations, row_string_id(row, 0), 0) = row_name(run, row, 1);
}

static void read_process(void *context, sqlite3_stmt *row)
{
    enum {
        ID,
        COMMAND,
        ENVIRONMENT
    };
    RocpdRun *run = context;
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
    RocpdRun *run = context;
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
    RocpdRun *run = context;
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
    RocpdRun *run = context;
    NameId mangled = row_name(run, row, MANGLED);
    rocm_add_symbol(&run->catalog, row_integer(row, ID), mangled, row_name(run, row, SHOWN),
                    row_integer(row, VECTOR_REGISTERS), row_integer(row, ACCUMULATION_REGISTERS));
}

static uint8_t library_of(RocpdRun *run, uint32_t category)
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

static NameId row_message(RocpdRun *run, sqlite3_stmt *row, int column)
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
    RocpdRun *run = context;
    RocpdEvent event = {.id = sqlite3_column_int64(row, ID),
                        .correlation = (uint32_t)sqlite3_column_int64(row, STACK_ID),
                        .library = library_of(run, row_string_id(row, CATEGORY))};
    event.message = event.library == ROCM_ROCTX ? row_message(run, row, DATA) : NO_NAME;
    run->events_out_of_order |=
        run->events.count > 0 && run->events.items[run->events.count - 1].id > event.id;
    *array_push(&run->events) = event;
}

/* rocprofv3 numbers the events from 1 without gaps, so a search is rarely needed. */
static const RocpdEvent *event_of(RocpdRun *run, int64_t id)
{
    static const RocpdEvent MISSING = {.library = ROCM_LIBRARY_COUNT};
    size_t guess = (size_t)id - 1;
    if (run->events_out_of_order)
        qsort(run->events.items, run->events.count, sizeof(RocpdEvent), value_order);
    run->events_out_of_order = false;
    if (guess < run->events.count && run->events.items[guess].id == id)
        return &run->events.items[guess];
    const RocpdEvent *found = run->events.count ? bsearch(&id, run->events.items, run->events.count,
                                                          sizeof(RocpdEvent), value_order)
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

static RocmInterval row_interval(sqlite3_stmt *row, const RocpdEvent *event)
{
    return (RocmInterval){row_integer(row, START), row_integer(row, END), event->correlation};
}

static void read_region(void *context, sqlite3_stmt *row)
{
    enum {
        THREAD = FIRST_OWN,
        NAME
    };
    RocpdRun *run = context;
    RocmProcess *process = row_process(run, row, PID);
    const RocpdEvent *event = event_of(run, row_integer(row, EVENT));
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
    {ROCPD_PROCESS_TABLE, 1, {"id", "command", "environment"}, read_process},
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
