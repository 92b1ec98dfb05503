#include "import/json/event.h"

#include "import/json/number.h"

enum {
    FIRST_ARGUMENT = FIELD_ID + 1
};

#define FIELD_ROW(constant, form, key, other_key) {form, {key, other_key}},
static const struct {
    FieldForm form;
    const char *keys[2];
} FIELDS[FIELD_COUNT] = {EVENT_FIELDS(FIELD_ROW) ARGUMENT_FIELDS(FIELD_ROW)};

FieldForm json_field_form(Field field)
{
    return FIELDS[field].form;
}

/* Half of a PyTorch trace is flows that say the same as its correlation ids. Only those of rocprof, rpd and
 * Ascend say more. */
bool json_event_is_used(const JsonBatch *batch, const JsonEvent *event)
{
    if (json_event_is_flow(event)) {
        const char *category = names_text(&batch->words, json_word(event, FIELD_CATEGORY));
        return strcmp(category, "DataFlow") == 0 || strcmp(category, "api_op") == 0 ||
               strcmp(category, "async_npu") == 0;
    }
    int64_t phase = json_get(event, FIELD_PHASE, 0);
    return phase == 'X' || phase == 'B' || phase == 'E' || phase == 'i' || phase == 'I' || phase == 'b' ||
           phase == 'S' || phase == 'M';
}

static Field find_field(const JsonValue *key, bool in_arguments)
{
    for (Field field = in_arguments ? FIRST_ARGUMENT : 0;
         field < (in_arguments ? FIELD_COUNT : FIRST_ARGUMENT); field++)
        for (size_t i = 0; i < COUNT_OF(FIELDS[field].keys) && FIELDS[field].keys[i]; i++)
            if (*key->begin == *FIELDS[field].keys[i] && json_equals(key, FIELDS[field].keys[i]))
                return field;
    return FIELD_UNUSED;
}

bool json_convert(JsonBatch *batch, Field field, const JsonValue *value, int64_t *result)
{
    FieldForm form = FIELDS[field].form;
    if (value->kind == JSON_MISSING || (value->kind == JSON_CONTAINER && form != AS_WORD) ||
        (value->kind == JSON_BARE && json_equals(value, "null")))
        return false;
    size_t length;
    const char *text = json_decode(value, &batch->scratch, &length), *end = text + length;
    switch (form) {
    case AS_TIME:
        return json_parse_time(text, end, result);
    case AS_INTEGER:
        return json_parse_number(text, end, 0, result) == end;
    case AS_LETTER:
        *result = (unsigned char)*text;
        return length == 1;
    case AS_IDENTITY:
        if (json_parse_number(text, end, 0, result) != end || json_identity_is_word(*result))
            *result = JSON_FIRST_WORD_IDENTITY + names_intern(&batch->words, text, length);
        return true;
    default:
        *result = names_intern(&batch->words, text, length);
        return true;
    }
}

static JsonStatus read_field(JsonCursor *cursor, JsonBatch *batch, Field field, JsonEvent *event,
                             ValueSpans *spans)
{
    ValueSpan span = {.field = field, .depth = cursor->depth};
    JsonStatus status = json_read_value(cursor, &span.value);
    if (status != JSON_OK)
        return status;
    if (field != FIELD_UNUSED) {
        int64_t converted;
        span.stored = json_convert(batch, field, &span.value, &converted);
        if (span.stored) {
            event->values[field] = converted;
            event->present |= UINT64_C(1) << field;
        }
    }
    if (spans->count++ < MOST_SPANS)
        spans->items[spans->count - 1] = span;
    return JSON_OK;
}

static JsonStatus read_members(JsonCursor *cursor, JsonBatch *batch, JsonEvent *event, ValueSpans *spans)
{
    event->present = 0;
    spans->count = 0;
    bool first = true, in_arguments = false;
    JsonStatus status = json_open(cursor);
    while (status == JSON_OK) {
        JsonValue key;
        status = json_next_member(cursor, first, &key);
        first = false;
        if (status == JSON_CLOSED && in_arguments) {
            in_arguments = false;
            status = JSON_OK;
        } else if (status == JSON_OK) {
            size_t length;
            key.begin = json_decode(&key, &batch->scratch, &length);
            key.end = key.begin + length;
            first = !in_arguments && *cursor->at == '{' && json_equals(&key, "args");
            in_arguments |= first;
            status = first ? json_open(cursor)
                           : read_field(cursor, batch, find_field(&key, in_arguments), event, spans);
        }
    }
    return status == JSON_CLOSED ? JSON_OK : status;
}

/* The first attempt treats quotes strictly, so valid JSON is always read as written. Only if that fails
 * does a second attempt guess where the strings end. */
JsonStatus json_read_event(JsonCursor *cursor, JsonBatch *batch, JsonEvent *event, ValueSpans *spans)
{
    JsonCursor trial = *cursor;
    trial.guess_quotes = false;
    JsonStatus status = read_members(&trial, batch, event, spans);
    if (status == JSON_MALFORMED || (status == JSON_INCOMPLETE && cursor->final)) {
        trial = *cursor;
        trial.guess_quotes = true;
        status = read_members(&trial, batch, event, spans);
    }
    cursor->passed = trial.passed;
    if (status == JSON_OK) {
        cursor->at = trial.at;
        cursor->repairs = trial.repairs;
    }
    return status;
}
