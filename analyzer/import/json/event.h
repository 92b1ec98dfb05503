/* The general parser for one event. It accepts anything that can be repaired. It also records where each
 * value was, so that layout.c can learn the event's layout and read similar events faster. */
#pragma once

#include "import/json/batch.h"

enum {
    MOST_SPANS = 96
};

typedef struct {
    JsonValue value;
    Field field;
    int64_t depth;
    bool stored; /* the value was converted and put into the event */
} ValueSpan;

typedef struct {
    ValueSpan items[MOST_SPANS];
    size_t count; /* may exceed MOST_SPANS; the extra spans are not stored */
} ValueSpans;

/* Parses the event whose opening brace is at the cursor. The cursor moves only if the result is JSON_OK. */
JsonStatus json_read_event(JsonCursor *cursor, JsonBatch *batch, JsonEvent *event, ValueSpans *spans);

FieldForm json_field_form(Field field);

/* Converts a value to the form of its field. Returns false if the value does not have that form. */
bool json_convert(JsonBatch *batch, Field field, const JsonValue *value, int64_t *result);

static inline bool json_event_is_flow(const JsonEvent *event)
{
    int64_t phase = json_get(event, FIELD_PHASE, 0);
    return phase == 's' || phase == 't' || phase == 'f';
}

/* Whether the importer uses the event. That depends on its phase, and for a flow also on its category. */
bool json_event_is_used(const JsonBatch *batch, const JsonEvent *event);
