#include "import/rocm/document.h"

static const struct {
    RocmPlace parent;
    const char *key;
    RocmPlace place;
} MEMBERS[] = {
    {ROCM_IN_ROOT, ROCM_ROOT_KEY, ROCM_IN_PROCESSES},
    {ROCM_IN_PROCESS, "metadata", ROCM_IN_METADATA},
    {ROCM_IN_PROCESS, "agents", ROCM_IN_AGENTS},
    {ROCM_IN_PROCESS, "kernel_symbols", ROCM_IN_SYMBOLS},
    {ROCM_IN_PROCESS, "strings", ROCM_IN_STRINGS},
    {ROCM_IN_PROCESS, "callback_records", ROCM_IN_CALLBACK_RECORDS},
    {ROCM_IN_PROCESS, "buffer_records", ROCM_IN_BUFFER_RECORDS},
    {ROCM_IN_STRINGS, "buffer_records", ROCM_IN_OPERATION_NAMES},
    {ROCM_IN_STRINGS, "marker_api", ROCM_IN_MESSAGES},
    {ROCM_IN_CALLBACK_RECORDS, "counter_collection", ROCM_IN_COUNTED_DISPATCHES},
    {ROCM_IN_BUFFER_RECORDS, "kernel_dispatch", ROCM_IN_DISPATCHES},
    {ROCM_IN_BUFFER_RECORDS, "memory_copy", ROCM_IN_COPIES},
    {ROCM_IN_BUFFER_RECORDS, "memory_allocation", ROCM_IN_ALLOCATIONS},
    {ROCM_IN_BUFFER_RECORDS, "hip_api", ROCM_IN_HIP_CALLS},
    {ROCM_IN_BUFFER_RECORDS, "hsa_api", ROCM_IN_HSA_CALLS},
    {ROCM_IN_BUFFER_RECORDS, "marker_api", ROCM_IN_ROCTX_CALLS},
    {ROCM_IN_BUFFER_RECORDS, "rccl_api", ROCM_IN_RCCL_CALLS},
};

typedef struct {
    RocmDocument *document;
    JsonCursor *cursor;
    Error *error;
} Walk;

static RocmPlace place_of(const Walk *walk)
{
    return walk->document->places[walk->document->depth];
}

static JsonStatus give(const Walk *walk, RocmPlace place, const RocmRecord *record)
{
    RocmDocument *document = walk->document;
    RocmRun run = {place, record, record != NULL, walk->cursor->end};
    document->first = false;
    document->refused = !document->take(document->context, &run, walk->error);
    return document->refused ? JSON_MALFORMED : JSON_OK;
}

static JsonStatus enter(const Walk *walk, RocmPlace place)
{
    RocmDocument *document = walk->document;
    document->places[++document->depth] = place;
    document->first = true;
    document->skip = (JsonSkip){0};
    return place == ROCM_IN_UNUSED_OBJECT ? JSON_OK : json_open(walk->cursor);
}

static JsonStatus leave(const Walk *walk)
{
    walk->document->depth--;
    walk->document->first = false;
    return JSON_OK;
}

/* Skips a value that is not used. A large one is an object or a list of a process, and those are entered. */
static JsonStatus skip_value(const Walk *walk)
{
    JsonValue value;
    JsonStatus status = json_read_value(walk->cursor, &value);
    if (status == JSON_OK && value.kind == JSON_MISSING)
        return JSON_MALFORMED;
    walk->document->first &= status != JSON_OK;
    return status;
}

static JsonStatus read_record(const Walk *walk, RocmPlace place, const char *after_previous)
{
    RocmRecord record;
    JsonStatus status = rocm_parse_record(walk->cursor, after_previous, &walk->document->layout, &record);
    return status == JSON_OK ? give(walk, place, &record) : status;
}

/* A known member whose value has the wrong type is not used. */
static RocmPlace member_place(RocmPlace parent, const JsonValue *key, bool is_array)
{
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        RocmPlace place = MEMBERS[i].place;
        if (MEMBERS[i].parent == parent && json_equals(key, MEMBERS[i].key) &&
            is_array == (place == ROCM_IN_PROCESSES || place >= ROCM_IN_UNUSED_LIST))
            return place;
    }
    return is_array ? ROCM_IN_UNUSED_LIST : ROCM_IN_UNUSED_OBJECT;
}

static JsonStatus read_member(const Walk *walk)
{
    JsonValue key;
    JsonStatus status = json_next_member(walk->cursor, walk->document->first, &key);
    if (status != JSON_OK)
        return status == JSON_CLOSED ? leave(walk) : status;
    char opener = *walk->cursor->at;
    if (opener != '[' && opener != '{')
        return skip_value(walk);
    RocmPlace place = member_place(place_of(walk), &key, opener == '[');
    return place == ROCM_IN_METADATA ? read_record(walk, place, NULL) : enter(walk, place);
}

/* Reads up to the next element of a list. `after_previous` becomes NULL unless a clean comma came before it.
 */
static JsonStatus next_element(JsonCursor *cursor, bool first, const char **after_previous)
{
    const JsonCursor before = *cursor;
    JsonStatus status = json_next_element(cursor, first);
    *after_previous = first || cursor->repairs.syntax != before.repairs.syntax ? NULL : before.at;
    return status;
}

static JsonStatus read_element(const Walk *walk)
{
    RocmRecord record;
    if (rocm_document_is_after_record(walk->document) && !walk->document->method.careful &&
        rocm_match_record(walk->cursor, &walk->document->layout, &record))
        return give(walk, place_of(walk), &record);
    const char *after_previous;
    JsonStatus status = next_element(walk->cursor, walk->document->first, &after_previous);
    if (status != JSON_OK)
        return status == JSON_CLOSED ? leave(walk) : status;
    if (*walk->cursor->at != '{')
        return skip_value(walk);
    if (place_of(walk) != ROCM_IN_PROCESSES)
        return read_record(walk, place_of(walk), after_previous);
    status = give(walk, ROCM_IN_PROCESS, NULL);
    return status == JSON_OK ? enter(walk, ROCM_IN_PROCESS) : status;
}

bool rocm_read_next_record(JsonCursor *cursor, RocmLayout *layout, RocmRecord *record)
{
    if (rocm_match_record(cursor, layout, record))
        return true;
    JsonCursor trial = *cursor;
    const char *after_previous;
    if (next_element(&trial, false, &after_previous) != JSON_OK || *trial.at != '{' ||
        rocm_parse_record(&trial, after_previous, layout, record) != JSON_OK)
        return false;
    *cursor = trial;
    return true;
}

/* Files that were joined with `cat` have several roots. */
static JsonStatus read_root(const Walk *walk)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    JsonCursor *cursor = walk->cursor;
    if (json_skip_space(cursor) != JSON_OK || (!cursor->final && cursor->end - cursor->at < 3))
        return JSON_INCOMPLETE;
    if (strncmp(cursor->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) != 0)
        return *cursor->at == '{' ? enter(walk, ROCM_IN_ROOT) : JSON_MALFORMED;
    cursor->at += strlen(BYTE_ORDER_MARK);
    return JSON_OK;
}

/* An unused object is skipped piece by piece, so the cursor keeps its progress. */
static JsonStatus skip_object(const Walk *walk)
{
    walk->cursor->depth = walk->document->depth - 1 + walk->document->skip.depth;
    JsonStatus status = json_skip_container(walk->cursor, &walk->document->skip);
    return status == JSON_OK ? leave(walk) : status;
}

static JsonStatus advance(const Walk *walk)
{
    RocmPlace place = place_of(walk);
    if (place == ROCM_IN_UNUSED_OBJECT)
        return skip_object(walk);
    const char *before = walk->cursor->at;
    int64_t repaired_before = walk->cursor->repairs.syntax;
    walk->cursor->depth = walk->document->depth;
    JsonStatus status = place == ROCM_OUTSIDE                                        ? read_root(walk)
                        : place == ROCM_IN_PROCESSES || place >= ROCM_IN_UNUSED_LIST ? read_element(walk)
                                                                                     : read_member(walk);
    if (status == JSON_INCOMPLETE)
        walk->cursor->at = before;
    if (status == JSON_INCOMPLETE || place == ROCM_IN_UNUSED_LIST)
        walk->cursor->repairs.syntax = repaired_before;
    return status;
}

JsonStatus rocm_document_read(RocmDocument *document, JsonCursor *cursor, Error *error)
{
    Walk walk = {document, cursor, error};
    JsonStatus status;
    while ((status = advance(&walk)) == JSON_OK)
        continue;
    return status;
}
