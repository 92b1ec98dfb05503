#include "import/native/python.h"

#include "base/text.h"
#include "import/native/file_import.h"
#include "import/native/records.h"
#include "model/name_kinds.h"

static uint32_t call_site_of(const FileImport *import, uint32_t id)
{
    return id_map_get(&import->python.call_sites, id, 0);
}

/* The shim's wrappers are left out, so a stack reads as it would without kernspan. A forked worker has its
 * parent's frames below its own, but it never returns to them, so they are left out too. */
bool python_define(FileImport *import, const KspanHead *head)
{
    const KspanCallSite *record = RECORD_AS(KspanCallSite, head);
    if (!record || record->id == 0)
        return false;
    Trace *trace = import->trace;
    StackFrame frame = {.function = file_import_name(import, record->function),
                        .file = file_import_name(import, record->file),
                        .line = record->line};
    const char *file = names_text(&trace->names, frame.file);
    uint32_t call_site = call_site_of(import, record->caller);
    if (text_matches("*_bootstrap", names_text(&trace->names, frame.function)) &&
        text_matches("*/multiprocessing/process.py", file))
        call_site = NONE;
    if (!is_shim_path(file)) {
        frame.is_user_code = is_user_python_path(file, record->caller == 0);
        call_site = stack_tables_add_call_site(&trace->stacks, stack_tables_add_frame(&trace->stacks, &frame),
                                               call_site);
    }
    *id_map_at(&import->python.call_sites, record->id, 0) = call_site;
    return true;
}

uint32_t python_detail(FileImport *import, uint32_t detail, uint32_t call_site_id)
{
    uint32_t *known = id_map_at(&import->python.details, detail, call_site_id);
    if (*known != NONE)
        return *known;
    Trace *trace = import->trace;
    uint32_t call_site = call_site_of(import, call_site_id);
    HostDetail located = detail == NONE ? host_detail_empty() : trace->details.items[detail];
    /* A call from the user's own C++ extension keeps that line. */
    if (call_site == NONE || stack_tables_user_frame(&trace->stacks, located.call_site))
        return *known = detail;
    trace_set_call_site(trace, &located, call_site);
    return *known = trace_shared_detail(trace, &located);
}

/* Autograd's threads have no stack, but their waits still hold up the step. */
static uint32_t empty_stack(Trace *trace)
{
    StackFrame frame = {.function = names_add(&trace->names, "<native code>")};
    return stack_tables_add_call_site(&trace->stacks, stack_tables_add_frame(&trace->stacks, &frame), NONE);
}

_Static_assert((int)SEEN_READY == KSPAN_SEEN_READY && (int)SEEN_ASLEEP == KSPAN_SEEN_ASLEEP &&
                   (int)SEEN_AT_GIL == KSPAN_SEEN_AT_GIL,
               "the states have the same numbers");

static bool read_sample(FileImport *import, const KspanSample *record)
{
    if (!record || record->end_ns >= import->time_limit_ns || record->seen_ns > record->end_ns ||
        record->start_ns > record->seen_ns)
        return false;
    uint32_t call_site = call_site_of(import, record->call_site);
    uint64_t offset_ns = import->clock_offset_ns;
    if (!file_import_keeps(import, record->start_ns, record->end_ns))
        return true;
    if (call_site == NONE)
        call_site = empty_stack(import->trace);
    return stack_tables_add_sample(
        &import->trace->stacks,
        (StackSample){.time_ns = (int64_t)(record->seen_ns + offset_ns),
                      .start_ns = (int64_t)(record->start_ns + offset_ns),
                      .end_ns = (int64_t)(record->end_ns + offset_ns),
                      .state_ns = {[THREAD_RUNS] = (int64_t)record->running_ns,
                                   [THREAD_WAITS_FOR_CORE] = (int64_t)record->core_wait_ns,
                                   [THREAD_WAITS_FOR_GIL] = (int64_t)record->gil_wait_ns},
                      .thread = trace_thread(import->trace, import->process, record->thread),
                      .call_site = call_site,
                      .holds_gil = record->holds_gil != 0,
                      .seen = (uint8_t)record->seen});
}

static bool read_collection(FileImport *import, const KspanCollection *record, uint32_t thread)
{
    if (!record || record->end_ns >= import->time_limit_ns || record->start_ns > record->end_ns)
        return false;
    if (!file_import_keeps(import, record->start_ns, record->end_ns))
        return true;
    *array_push(&import->python.collections) =
        (HostEvent){.start_ns = (int64_t)(record->start_ns + import->clock_offset_ns),
                    .end_ns = (int64_t)(record->end_ns + import->clock_offset_ns),
                    .name = names_add(&import->trace->names, COLLECTION_NAME),
                    .detail = python_detail(import, NONE, record->call_site),
                    .thread = thread,
                    .type = EVENT_PYTHON};
    return true;
}

bool python_read(FileImport *import, const KspanHead *head, uint32_t thread)
{
    if (head->type == KSPAN_SAMPLE)
        return read_sample(import, RECORD_AS(KspanSample, head));
    return head->type != KSPAN_COLLECTION ||
           read_collection(import, RECORD_AS(KspanCollection, head), thread);
}

/* Python collects garbage whatever a program does. So a collection before the first other event or after the
 * last is left out, or it would make the run longer. */
void python_finish(FileImport *import, size_t first_event)
{
    PythonImport *python = &import->python;
    Trace *trace = import->trace;
    Range others =
        trace->stretch.is_part && !import->helper ? trace->stretch.extent : (Range){INT64_MAX, INT64_MIN};
    for (size_t i = first_event; python->collections.count > 0 && i < trace->host.count; i++)
        others = (Range){value_min(others.start_ns, trace->host.items[i].start_ns),
                         value_max(others.end_ns, trace->host.items[i].end_ns)};
    ARRAY_FOR_EACH (collection, &python->collections)
        if (collection->start_ns >= others.start_ns && collection->end_ns <= others.end_ns)
            *array_push(&trace->host) = *collection;
    array_free(&python->collections);
    id_map_free(&python->call_sites);
    id_map_free(&python->details);
}
