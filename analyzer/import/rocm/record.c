/* The general parser of records, which also learns their layouts. */
#include "import/rocm/record.h"

#include "import/json/number.h"

/* The members of these objects count as the record's own. */
enum {
    WRAPPER = ROCM_NO_FIELD + 1
};

typedef struct {
    const char *key;
    int meaning;
} Key;

static const Key RECORD_KEYS[] = {
    {"kind", ROCM_KIND},
    {"operation", ROCM_OPERATION},
    {"thread_id", ROCM_THREAD},
    {"correlation_id", ROCM_CORRELATION},
    {"start_timestamp", ROCM_START},
    {"end_timestamp", ROCM_END},
    {"retval", ROCM_RESULT},
    {"stream_id", ROCM_STREAM},
    {"dispatch_data", WRAPPER},
    {"dispatch_info", WRAPPER},
    {"agent_id", ROCM_AGENT},
    {"queue_id", ROCM_QUEUE},
    {"kernel_id", ROCM_KERNEL},
    {"group_segment_size", ROCM_SHARED_BYTES},
    {"workgroup_size", ROCM_WORKGROUP},
    {"grid_size", ROCM_WORK_ITEMS},
    {"dst_agent_id", ROCM_AGENT},
    {"src_agent_id", ROCM_SOURCE_AGENT},
    {"bytes", ROCM_BYTES},
    {"allocation_size", ROCM_BYTES},
    {"address", ROCM_ADDRESS},
    {"arch_vgpr_count", ROCM_VECTOR_REGISTERS},
    {"accum_vgpr_count", ROCM_ACCUMULATION_REGISTERS},
    {"kernel_name", ROCM_TEXT},
    {"formatted_kernel_name", ROCM_SHOWN_NAME},
    {"key", ROCM_CORRELATION}, /* of a ROCTx message */
    {"value", ROCM_TEXT},
    {NULL, ROCM_NO_FIELD},
};

/* A field's value may be wrapped in an object, as in "queue_id":{"handle":1}. These keys add to the field. */
static const Key ID_KEYS[] = {
    {"handle", 0}, {"internal", 0}, {"value", 0}, {"uint64_t_retval", 0}, {NULL, -1}};
static const Key SIZE_KEYS[] = {{"x", 0}, {"y", 1}, {"z", 2}, {NULL, -1}};

typedef struct {
    JsonCursor *cursor;
    RocmRecord *record;
    int64_t list_depth;  /* the depth outside the record */
    int64_t inner_depth; /* the depth inside the outermost open object that is not a wrapper, or 0 */
    RocmField outer;     /* the field of that object */

    RocmLayout *layout;     /* NULL if it is not being learned */
    const char *fixed_text; /* where the text begins that no step has yet */
} Parser;

static int meaning_in(const Key *keys, const JsonValue *key)
{
    while (keys->key && !json_equals(key, keys->key))
        keys++;
    return keys->meaning;
}

static int meaning_of(const Parser *parser, const JsonValue *key)
{
    if (parser->inner_depth == 0)
        return meaning_in(RECORD_KEYS, key);
    if (parser->cursor->depth > parser->inner_depth || parser->outer >= ROCM_TEXT)
        return ROCM_NO_FIELD;
    bool is_size = parser->outer == ROCM_WORKGROUP || parser->outer == ROCM_WORK_ITEMS;
    int offset = meaning_in(is_size ? SIZE_KEYS : ID_KEYS, key);
    return offset < 0 ? ROCM_NO_FIELD : (int)parser->outer + offset;
}

/* Adds the steps for the fixed text up to `end`, and for the value that follows it. */
static void learn(Parser *parser, const char *end, RocmAction action, RocmField field)
{
    for (bool done = false; parser->layout && !done;) {
        int64_t depth = parser->cursor->depth - parser->list_depth;
        if (parser->layout->count == ROCM_MOST_STEPS || depth > UINT8_MAX) {
            parser->layout = NULL;
            return;
        }
        size_t length = (size_t)value_min(end - parser->fixed_text, ROCM_STEP_BYTES);
        done = parser->fixed_text + length == end;
        RocmStep *step = &parser->layout->steps[parser->layout->count++];
        *step = (RocmStep){.mask = (uint32_t)((UINT64_C(1) << length) - 1),
                           .length = (uint8_t)length,
                           .action = done ? action : ROCM_GO_ON,
                           .field = field,
                           .depth = (uint8_t)depth};
        memcpy(step->text, parser->fixed_text, length);
        parser->fixed_text += length;
    }
    parser->fixed_text = parser->cursor->at;
}

/* Stores the value if it suits the field. A value that does not suit it replaces nothing. */
static bool store(RocmRecord *record, RocmField field, const JsonValue *value)
{
    int64_t number = value->begin - 1 - record->begin;
    bool suits = field >= ROCM_TEXT ? value->kind == JSON_STRING
                                    : json_parse_number(value->begin, value->end, 0, &number) == value->end;
    if (suits) {
        record->values[field] = number;
        record->present |= 1U << field;
    }
    return suits;
}

/* A word such as `true` gets no step, and so becomes a part of the fixed text. So does a value that does not
 * suit its field, because in the next record it might. */
static void take_scalar(Parser *parser, const char *begin, RocmField field, const JsonValue *value)
{
    bool is_string = value->kind == JSON_STRING;
    if (field == ROCM_NO_FIELD && (is_string || !value->needs_decoding))
        learn(parser, begin, is_string ? ROCM_SKIP_STRING : ROCM_SKIP_NUMBER, field);
    else if (field != ROCM_NO_FIELD && store(parser->record, field, value))
        learn(parser, begin,
              field >= ROCM_TEXT ? ROCM_READ_TEXT
              : is_string        ? ROCM_READ_QUOTED_NUMBER
                                 : ROCM_READ_NUMBER,
              field);
}

static JsonStatus open_object(Parser *parser, int meaning)
{
    JsonStatus status = json_open(parser->cursor);
    if (parser->inner_depth == 0 && meaning != WRAPPER) {
        parser->inner_depth = parser->cursor->depth;
        parser->outer = (RocmField)meaning;
    }
    return status;
}

static JsonStatus read_value(Parser *parser, RocmField field)
{
    const char *begin = parser->cursor->at;
    JsonValue value;
    JsonStatus status =
        *begin == '[' ? rocm_skip_array(parser->cursor) : json_read_value(parser->cursor, &value);
    if (status != JSON_OK)
        return status;
    if (*begin == '[')
        learn(parser, begin, ROCM_SKIP_ARRAY, ROCM_NO_FIELD);
    else if (value.kind == JSON_MISSING)
        return JSON_MALFORMED;
    else
        take_scalar(parser, begin, field, &value);
    return JSON_OK;
}

/* Reads a member, or the start or the end of an inner object. `first` says whether an object has just opened.
 */
static JsonStatus read_member(Parser *parser, bool *first)
{
    JsonValue key;
    JsonStatus status = json_next_member(parser->cursor, *first, &key);
    *first = status == JSON_OK && *parser->cursor->at == '{';
    if (status == JSON_CLOSED && parser->cursor->depth < parser->inner_depth)
        parser->inner_depth = 0;
    if (status != JSON_OK)
        return status == JSON_CLOSED ? JSON_OK : status;
    int meaning = meaning_of(parser, &key);
    return *first ? open_object(parser, meaning)
                  : read_value(parser, meaning == WRAPPER ? ROCM_NO_FIELD : (RocmField)meaning);
}

static JsonStatus read_members(Parser *parser)
{
    JsonStatus status = json_open(parser->cursor);
    for (bool first = true; status == JSON_OK && parser->cursor->depth > parser->list_depth;)
        status = read_member(parser, &first);
    return status;
}

JsonStatus rocm_parse_record(JsonCursor *cursor, const char *after_previous, RocmLayout *layout,
                             RocmRecord *record)
{
    RocmLayout learned;
    learned.count = 0;
    record->begin = cursor->at;
    record->present = 0;
    const JsonRepairs before = cursor->repairs;
    Parser parser = {cursor, record, cursor->depth, .layout = after_previous ? &learned : NULL,
                     .fixed_text = after_previous};
    JsonStatus status = read_members(&parser);
    record->length = (uint32_t)(cursor->at - record->begin);
    /* Only the strings of fields are decoded, and their repairs are counted then. */
    bool clean = before.syntax == cursor->repairs.syntax && before.strings == cursor->repairs.strings;
    cursor->repairs.strings = before.strings;
    if (status == JSON_OK && clean)
        learn(&parser, cursor->at, ROCM_STOP, ROCM_NO_FIELD);
    if (status == JSON_OK && clean && parser.layout) {
        layout->count = learned.count;
        layout->brace = (size_t)(record->begin - after_previous);
        layout->depth = cursor->depth;
        layout->present = record->present;
        memcpy(layout->steps, learned.steps, learned.count * sizeof(RocmStep));
    }
    return status;
}
