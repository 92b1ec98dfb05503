/* Receives batches of events from the JSON scanner, and makes a trace of each rank of each document in the
 * input. Events that kernspan exported go to reimport.h, and all others to builder.h. */
#include "import/chrome/chrome.h"

#include "import/chrome/builder.h"
#include "import/chrome/reimport.h"

#include <stdlib.h>

enum {
    /* Give up after this many values without an event, so that a large JSON data set is not read to its
     * end. */
    MOST_VALUES_BEFORE_EVENTS = 100000
};

typedef struct {
    const ImportLimits *limits;
    Builder builder;
    Reimport reimport;
    TraceList traces;
    int64_t seen_events, skipped_events;
    JsonRepairs repairs;

    /* Documents that are not traces, such as a line of JSON that a program logged after its trace. */
    int64_t other_documents;
    bool in_document, gave_up, has_too_many_ranks;
} Import;

static void end_document(Import *import)
{
    Builder *builder = &import->builder;
    bool is_reimport = import->reimport.ranks.count > 0;
    reimport_finish(&import->reimport, &import->traces);
    if (builder->seen_events > 0 || (builder->has_event_list && !is_reimport))
        builder_finish(builder, &import->traces);
    else if (!is_reimport)
        import->other_documents += import->in_document;
    import->in_document = true;
    import->has_too_many_ranks |= builder->has_too_many_ranks;
    builder_free(builder);
    builder_start(builder);
}

static void add_events(Import *import, const JsonBatch *batch, size_t begin, size_t end)
{
    Builder *builder = &import->builder;
    if (begin < end)
        builder_use_batch(builder, batch);
    for (size_t i = begin; i < end; i++) {
        const JsonEvent *event = &batch->events.items[i];
        if (event->values[FIELD_PHASE] == 'M')
            builder_add_metadata(builder, event);
        bool may_be_reimported = import->reimport.ranks.count > 0 || event->values[FIELD_PHASE] == 'M';
        if (may_be_reimported && reimport_add_event(&import->reimport, batch, event, import->limits))
            continue;
        builder->seen_events++;
        builder_add_event(builder, event);
    }
}

static bool check_trace_count(const Import *import, Error *error)
{
    return (import->traces.count + import->reimport.ranks.count < MOST_RANKS_IN_A_FILE &&
            !import->has_too_many_ranks) ||
           error_set(error, "it holds more than %d traces", MOST_RANKS_IN_A_FILE);
}

static bool process_batch(void *context, const JsonBatch *batch, Error *error)
{
    Import *import = context;
    Builder *builder = &import->builder;
    import->seen_events += batch->seen_events + batch->skipped_events;
    if (import->seen_events > import->limits->events)
        return limits_refuse(import->limits, LIMIT_EVENTS, error);
    size_t done = 0;
    ARRAY_FOR_EACH (member, &batch->members) {
        add_events(import, batch, done, member->events_before);
        done = member->events_before;
        if (member->kind == MEMBER_NEW_DOCUMENT)
            end_document(import);
        else if (member->kind == MEMBER_EVENT_LIST)
            builder->has_event_list = true;
        else if (member->kind == MEMBER_SCHEMA_VERSION)
            builder->has_schema_version = true;
        else
            metadata_read(builder, member, import->limits);
        if (!check_trace_count(import, error))
            return false;
    }
    add_events(import, batch, done, batch->events.count);
    if (!check_trace_count(import, error))
        return false;
    import->skipped_events += batch->skipped_events;
    import->repairs.strings += batch->repairs.strings;
    import->repairs.syntax += batch->repairs.syntax;
    import->gave_up = import->traces.count == 0 && !builder->has_event_list &&
                      import->seen_events == import->skipped_events &&
                      import->skipped_events + import->other_documents > MOST_VALUES_BEFORE_EVENTS;
    return !import->gave_up;
}

/* Problems of the file as a whole are counted in its last trace. */
static void count_problems(const Import *import, ScanResult result)
{
    int64_t *health = import->traces.items[import->traces.count - 1]->health;
    health[HEALTH_TRUNCATED_FILES] += result == SCAN_CUT_SHORT;
    health[HEALTH_SKIPPED_EVENTS] += import->skipped_events;
    health[HEALTH_REPAIRED_STRINGS] += import->repairs.strings;
    health[HEALTH_REPAIRED_SYNTAX] += import->repairs.syntax + import->other_documents;
}

static ImportResult import_result(const Import *import, ScanResult result, Error *error)
{
    if (result == SCAN_FAILED && !import->gave_up)
        return IMPORT_FAILED;
    if (import->traces.count > 0)
        return IMPORTED;
    if (import->repairs.syntax > 0 || (result == SCAN_CUT_SHORT && import->skipped_events > 0))
        error_set(error, "not a trace: it seems to be JSON or other text, with no events in it");
    else if (result == SCAN_CUT_SHORT)
        error_set(error, "not a trace: it seems to be JSON that is cut short before any event");
    else
        error_set(error,
                  "not a trace: it is JSON, but has no \"traceEvents\" list and is not a list of events");
    return NOT_A_TRACE;
}

ImportResult chrome_import(Input *input, const ImportLimits *limits, const ScanRequest *tuning,
                           TraceList *traces, Error *error)
{
    Import import = {.limits = limits};
    builder_start(&import.builder);
    ScanRequest request = tuning ? *tuning : (ScanRequest){0};
    request.take = process_batch;
    request.context = &import;
    ScanResult scanned = json_scan(input, limits, &request, error);
    /* If the file is truncated before its list of events, but has a profiler's header, it is an empty
     * trace. */
    import.builder.has_event_list |= scanned == SCAN_CUT_SHORT && import.builder.has_schema_version;
    if (scanned != SCAN_FAILED)
        end_document(&import);
    if (scanned != SCAN_FAILED && !check_trace_count(&import, error))
        scanned = SCAN_FAILED;
    builder_free(&import.builder);
    reimport_finish(&import.reimport, NULL);

    ImportResult result = import_result(&import, scanned, error);
    if (result == IMPORTED)
        count_problems(&import, scanned);
    ARRAY_FOR_EACH (trace, &import.traces)
        if (result == IMPORTED)
            *array_push(traces) = *trace;
        else
            trace_free(*trace);
    array_free(&import.traces);
    return result;
}
