/* The importer of the JSON that `rocprofv3 --output-format json` writes. */
#include "import/rocm/document.h"
#include "import/rocm/process.h"
#include "import/rocm/rocm.h"

enum {
    OPERATION_BITS = 16, /* an operation is known by its kind and its number within that kind */
    AGENT_TYPE_GPU = 2,

    /* The operations of rocprofiler_memory_allocation_operation_t. */
    ALLOCATE = 1,
    FREE = 3,
    FREE_VIRTUAL = 4
};

typedef struct {
    const ImportLimits *limits;
    RocmProcessList processes;
    RocmProcess *process; /* the one that is being read, or NULL */
    RocmCatalog catalog;  /* each process has its own */
    int64_t kinds_named, records;
    const char *text_end;
    JsonText copy;
} Reader;

/* The value is valid until the next call. */
static JsonMembers members_of(Reader *reader, const RocmRecord *record)
{
    return json_members_copy(record->begin, record->length, &reader->copy, reader->limits);
}

static NameId intern(Reader *reader, JsonMembers value)
{
    return json_members_name(value, &reader->catalog.strings,
                             &reader->process->trace->health[HEALTH_REPAIRED_STRINGS]);
}

static NameId text_field(Reader *reader, const RocmRecord *record, RocmField field)
{
    int64_t offset = rocm_field(record, field);
    return offset == UNKNOWN
               ? NO_NAME
               : intern(reader, json_members_at(record->begin + offset, reader->text_end, reader->limits));
}

static uint32_t operation_code(int64_t kind, int64_t operation)
{
    bool fits = (uint64_t)kind >> OPERATION_BITS == 0 && (uint64_t)operation >> OPERATION_BITS == 0;
    return fits ? (uint32_t)(kind << OPERATION_BITS | operation) : NONE;
}

static uint32_t operation_in(const RocmRecord *record)
{
    return operation_code(rocm_field(record, ROCM_KIND), rocm_field(record, ROCM_OPERATION));
}

static RocmInterval interval_of(const RocmRecord *record)
{
    return (RocmInterval){rocm_field(record, ROCM_START), rocm_field(record, ROCM_END),
                          rocm_field(record, ROCM_CORRELATION)};
}

/* The words are joined without quotes, as in the database. */
static void read_command(Reader *reader, JsonMembers words)
{
    JsonText command = {0};
    for (JsonMembers word; json_members_next(&words, &word);) {
        NameId name = intern(reader, word);
        size_t used = command.count, length = names_length(&reader->catalog.strings, name);
        array_resize(&command, used + length + 1);
        memcpy(command.items + used, names_text(&reader->catalog.strings, name), length);
        command.items[used + length] = ' ';
    }
    Trace *trace = reader->process->trace;
    if (command.count > 0)
        trace->run.command = names_intern(&trace->names, command.items, command.count - 1);
    array_free(&command);
}

static void read_metadata(Reader *reader, const RocmRecord *record)
{
    JsonMembers metadata = members_of(reader, record),
                environment = json_members_find(&metadata, "environment");
    read_command(reader, json_members_find(&metadata, "command"));
    rocm_read_environment(reader->process, &environment);
}

static void read_agent(Reader *reader, const RocmRecord *record)
{
    JsonMembers agent = members_of(reader, record), id = json_members_find(&agent, "id");
    NameId name = intern(reader, json_members_find(&agent, "product_name"));
    rocm_add_agent(&reader->catalog, json_members_integer(json_members_find(&id, "handle")),
                   json_members_integer(json_members_find(&agent, "type")) == AGENT_TYPE_GPU,
                   json_members_integer(json_members_find(&agent, "logical_node_type_id")),
                   name != NO_NAME ? name : intern(reader, json_members_find(&agent, "name")), &agent);
}

static void read_symbol(Reader *reader, const RocmRecord *record)
{
    NameId mangled = text_field(reader, record, ROCM_TEXT);
    rocm_add_symbol(&reader->catalog, rocm_field(record, ROCM_KERNEL), mangled,
                    text_field(reader, record, ROCM_SHOWN_NAME), rocm_field(record, ROCM_VECTOR_REGISTERS),
                    rocm_field(record, ROCM_ACCUMULATION_REGISTERS));
}

/* The numbers of kinds and operations change between versions. They are positions in these lists. */
static void read_operation_names(Reader *reader, const RocmRecord *record)
{
    JsonMembers kind = members_of(reader, record), names = json_members_find(&kind, "operations"), name;
    uint32_t code;
    for (int64_t i = 0;
         (code = operation_code(reader->kinds_named, i)) != NONE && json_members_next(&names, &name); i++)
        *id_map_at(&reader->catalog.operations, code, 0) = intern(reader, name);
    reader->kinds_named++;
}

static void read_message(Reader *reader, const RocmRecord *record)
{
    *id_map_at(&reader->process->messages, (uint32_t)rocm_field(record, ROCM_CORRELATION), 0) =
        text_field(reader, record, ROCM_TEXT);
}

static void read_dispatch(Reader *reader, const RocmRecord *record, bool is_counted)
{
    RocmWork work = {.agent = rocm_field(record, ROCM_AGENT),
                     .queue = rocm_field(record, ROCM_QUEUE),
                     .stream = rocm_field(record, ROCM_STREAM),
                     .kernel = rocm_field(record, ROCM_KERNEL),
                     .shared_bytes = rocm_field(record, ROCM_SHARED_BYTES)};
    for (RocmField axis = 0; axis < 3; axis++) {
        work.work_items[axis] = rocm_field(record, ROCM_WORK_ITEMS + axis);
        work.workgroup[axis] = rocm_field(record, ROCM_WORKGROUP + axis);
    }
    rocm_add_dispatch(reader->process, interval_of(record), &work, is_counted);
}

static void read_copy(Reader *reader, const RocmRecord *record)
{
    rocm_add_copy(reader->process, interval_of(record), rocm_field(record, ROCM_SOURCE_AGENT),
                  rocm_field(record, ROCM_AGENT), rocm_field(record, ROCM_STREAM), operation_in(record),
                  rocm_field(record, ROCM_BYTES));
}

static void read_allocation(Reader *reader, const RocmRecord *record)
{
    int64_t operation = rocm_field(record, ROCM_OPERATION);
    if (operation >= ALLOCATE && operation <= FREE_VIRTUAL)
        rocm_add_allocation(reader->process, &(RocmAllocation){.time_ns = rocm_field(record, ROCM_START),
                                                               .thread = rocm_field(record, ROCM_THREAD),
                                                               .agent = rocm_field(record, ROCM_AGENT),
                                                               .address = rocm_field(record, ROCM_ADDRESS),
                                                               .bytes = rocm_field(record, ROCM_BYTES),
                                                               .is_free = operation >= FREE});
}

static void read_call(Reader *reader, const RocmRecord *record, RocmLibrary library)
{
    rocm_add_call(reader->process,
                  &(RocmCall){interval_of(record), rocm_field(record, ROCM_THREAD),
                              rocm_field(record, ROCM_RESULT), operation_in(record), library});
}

static void read_record(Reader *reader, RocmPlace place, const RocmRecord *record)
{
    static void (*const READERS[])(Reader *, const RocmRecord *) = {
        [ROCM_IN_METADATA] = read_metadata,     [ROCM_IN_AGENTS] = read_agent,
        [ROCM_IN_SYMBOLS] = read_symbol,        [ROCM_IN_OPERATION_NAMES] = read_operation_names,
        [ROCM_IN_MESSAGES] = read_message,      [ROCM_IN_COPIES] = read_copy,
        [ROCM_IN_ALLOCATIONS] = read_allocation};
    if (place >= ROCM_IN_HIP_CALLS)
        read_call(reader, record, (RocmLibrary)(place - ROCM_IN_HIP_CALLS));
    else if (place == ROCM_IN_DISPATCHES || place == ROCM_IN_COUNTED_DISPATCHES)
        read_dispatch(reader, record, place == ROCM_IN_COUNTED_DISPATCHES);
    else if (READERS[place])
        READERS[place](reader, record);
}

static void finish_process(Reader *reader)
{
    if (reader->process)
        rocm_finish_process(reader->process, &reader->catalog);
    rocm_catalog_free(&reader->catalog);
    reader->kinds_named = 0;
}

static bool take(void *context, const RocmRun *run, Error *error)
{
    Reader *reader = context;
    if (run->place == ROCM_IN_PROCESS) {
        finish_process(reader);
        return (reader->process = rocm_add_process(&reader->processes, error)) != NULL;
    }
    if ((reader->records += (int64_t)run->count) > reader->limits->events)
        return limits_refuse(reader->limits, LIMIT_EVENTS, error);
    reader->text_end = run->end;
    for (size_t i = 0; i < run->count; i++)
        read_record(reader, run->place, &run->records[i]);
    return true;
}

ImportResult rocm_import_json(const ImportFile *file, RocmMethod method, TraceList *traces, Error *error)
{
    Reader reader = {.limits = &file->options->limits};
    RocmDocument document = {.take = take, .context = &reader, .method = method};
    RocmScan scan = {0};
    ImportResult result = IMPORT_FAILED;
    if (rocm_scan(file->input, reader.limits, &document, &scan, error)) {
        finish_process(&reader);
        result = rocm_move_ranks(&reader.processes, scan.cut_short, file->found_in_folder, traces, error);
    }
    if (result == IMPORTED)
        traces->items[traces->count - 1]->health[HEALTH_REPAIRED_SYNTAX] += scan.repaired_syntax;
    rocm_catalog_free(&reader.catalog);
    rocm_free_processes(&reader.processes);
    array_free(&reader.copy);
    return result;
}

/* A Chrome trace of a program that uses ROCm may also have this key's text in it. */
static FormatMatch recognize(const ImportFile *file)
{
    size_t first = import_file_skip_blanks(file);
    bool is_object = first < file->head_length && file->head[first] == '{';
    bool is_chrome = import_file_contains(file, "\"traceEvents\"") || import_file_contains(file, "\"ph\"");
    return is_object && import_file_contains(file, "\"" ROCM_ROOT_KEY "\"") && !is_chrome ? FORMAT_MATCH
                                                                                          : FORMAT_NO_MATCH;
}

static ImportResult import(const ImportFile *file, TraceList *traces, Error *error)
{
    return rocm_import_json(file, (RocmMethod){0}, traces, error);
}

const Importer rocm_json_importer = {
    .name = ROCM_FORMAT_NAME,
    .is_text = true,
    .recognize = recognize,
    .import = import,
};
