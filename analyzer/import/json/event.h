/* The careful reader of one event. It accepts whatever can be mended, and tells where the values lay, so that
 * the next event of the same layout can be read without it. */
#pragma once

#include "import/json/batch.h"

enum {
    MOST_SPANS = 96
};

typedef struct {
    JsonValue value;
    Field field;
    int64_t depth;
    bool stored;
} ValueSpan;

typedef struct {
    ValueSpan items[MOST_SPANS];
    size_t count; /* may be more than were kept */
} ValueSpans;

/* From an opening brace. The cursor moves only on JSON_OK. */
JsonStatus json_read_event(JsonCursor *cursor, JsonBatch *batch, JsonEvent *event, ValueSpans *spans);

FieldForm json_field_form(Field field);

/* False if the value is not of the field's form. */
bool json_convert(JsonBatch *batch, Field field, const JsonValue *value, int64_t *result);

/* Whether the event can stand for time spent or memory used, or is metadata. Flows and counters are not read.
 */
bool json_event_matters(const JsonEvent *event);
