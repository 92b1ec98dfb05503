#include "import/json/layout.h"

#include <stdlib.h>

/* A file with more variety than this is still read right, only slower. */
enum {
    MOST_STEPS = 4096,
    MOST_ALTERNATIVES = 32,
    MOST_FIXED_BYTES = 512
};

void layouts_forget(Layouts *layouts)
{
    layouts->first = NULL;
    layouts->step_count = 0;
}

void layouts_free(Layouts *layouts)
{
    free(layouts->steps);
    *layouts = (Layouts){0};
}

static bool same_step(const LayoutStep *a, const LayoutStep *b)
{
    return a->length == b->length && a->action == b->action && a->field == b->field &&
           memcmp(a->text, b->text, a->length) == 0;
}

/* Finds the step among the alternatives at `link`, or adds it. The newest comes first, as producers write
 * events of one kind together; the oldest of too many is dropped. */
static LayoutStep *add_step(Layouts *layouts, LayoutStep **link, const LayoutStep *wanted)
{
    size_t count = 0;
    for (LayoutStep *step = *link; step; step = step->other) {
        if (same_step(step, wanted))
            return step;
        if (++count == MOST_ALTERNATIVES - 1)
            step->other = NULL;
    }
    LayoutStep *step = &layouts->steps[layouts->step_count++];
    *step = *wanted;
    step->other = *link;
    return *link = step;
}

/* Adds as many steps as the text needs, with the action of `last` on the last. */
static LayoutStep *add_text(Layouts *layouts, LayoutStep **link, const char *begin, const char *end,
                            const LayoutStep *last)
{
    for (;; begin += STEP_TEXT_BYTES) {
        bool more = end - begin > STEP_TEXT_BYTES;
        LayoutStep wanted = more ? (LayoutStep){.action = READ_NOTHING} : *last;
        wanted.length = more ? STEP_TEXT_BYTES : (uint8_t)(end - begin);
        wanted.mask = (uint32_t)((UINT64_C(1) << wanted.length) - 1);
        memcpy(wanted.text, begin, wanted.length);
        LayoutStep *step = add_step(layouts, link, &wanted);
        if (!more)
            return step;
        link = &step->next;
    }
}

typedef enum {
    SPAN_FIXED,
    SPAN_VARIES,
    SPAN_UNLEARNABLE
} SpanRole;

static SpanRole plan_span(const ValueSpan *span, bool is_read, LayoutStep *step)
{
    JsonKind kind = span->value.kind;
    bool number = kind == JSON_BARE && json_is_numeric(*span->value.begin);
    if (span->field == FIELD_PHASE || (span->field == FIELD_CATEGORY && is_read))
        return SPAN_FIXED;
    *step = (LayoutStep){.field = FIELD_UNUSED, .depth = (uint32_t)span->depth};
    if (kind == JSON_BARE && !number)
        return span->stored ? SPAN_UNLEARNABLE : SPAN_FIXED;
    if (span->field == FIELD_UNUSED || !is_read) {
        step->action = number ? SKIP_NUMBER : kind == JSON_STRING ? SKIP_STRING : SKIP_CONTAINER;
        return SPAN_VARIES;
    }
    if (!span->stored)
        return SPAN_FIXED;
    FieldForm form = json_field_form(span->field);
    step->field = span->field;
    if (number) {
        step->action = form == AS_TIME ? READ_TIME : READ_INTEGER;
        return form == AS_WORD ? SPAN_UNLEARNABLE : SPAN_VARIES;
    }
    step->action = kind == JSON_CONTAINER ? READ_CONTAINER
                   : form == AS_WORD      ? READ_WORD
                   : form == AS_TIME      ? READ_QUOTED_TIME
                                          : READ_STRING;
    return SPAN_VARIES;
}

/* Up to its phase, an event that does not matter may look like one that does. A step is never taken back, so
 * the two must share their steps so far. */
static const ValueSpan *first_unread(const JsonEvent *event, const ValueSpans *spans)
{
    const ValueSpan *span = spans->items + spans->count;
    if (!json_event_matters(event))
        while (span > spans->items && span[-1].field != FIELD_PHASE)
            span--;
    return span;
}

static bool is_learnable(const char *begin, const char *end, const ValueSpan *unread, const ValueSpans *spans)
{
    for (const ValueSpan *span = spans->items; span < spans->items + spans->count; span++) {
        SpanRole role = plan_span(span, span < unread, &(LayoutStep){0});
        if (role == SPAN_UNLEARNABLE || span->value.begin - begin > MOST_FIXED_BYTES)
            return false;
        if (role == SPAN_VARIES)
            begin = span->value.end;
    }
    return end - begin <= MOST_FIXED_BYTES;
}

void layouts_learn(Layouts *layouts, const char *begin, const char *end, const JsonEvent *event,
                   const ValueSpans *spans)
{
    if (spans->count > MOST_SPANS)
        return;
    const ValueSpan *unread = first_unread(event, spans);
    if (!is_learnable(begin, end, unread, spans))
        return;
    if (!layouts->steps &&
        !(layouts->steps = aligned_alloc(sizeof(LayoutStep), MOST_STEPS * sizeof(LayoutStep))))
        memory_exhausted();
    if (layouts->step_count + (spans->count + 1) * (MOST_FIXED_BYTES / STEP_TEXT_BYTES) > MOST_STEPS)
        layouts_forget(layouts);
    LayoutStep **link = &layouts->first;
    for (const ValueSpan *span = spans->items; span < spans->items + spans->count; span++) {
        LayoutStep step;
        if (plan_span(span, span < unread, &step) == SPAN_VARIES) {
            link = &add_text(layouts, link, begin, span->value.begin, &step)->next;
            begin = span->value.end;
        }
    }
    add_text(layouts, link, begin, end,
             &(LayoutStep){.action = json_event_matters(event) ? KEEP_EVENT : COUNT_EVENT,
                           .present = event->present,
                           .phase = (uint8_t)event->values[FIELD_PHASE],
                           .category = json_word(event, FIELD_CATEGORY)});
}

const char *layout_read_unusual(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                                JsonBatch *batch, JsonEvent *event)
{
    bool container = step->action == READ_CONTAINER || step->action == SKIP_CONTAINER;
    if (container && *at != '[' && *at != '{')
        return NULL;
    JsonCursor inner = {
        .at = container ? at : at - 1, .end = cursor->end, .depth = step->depth, .limits = cursor->limits};
    JsonValue value;
    if (json_read_value(&inner, &value) != JSON_OK || inner.repairs.strings || inner.repairs.syntax)
        return NULL;
    if (step->field != FIELD_UNUSED && !json_convert(batch, step->field, &value, &event->values[step->field]))
        return NULL;
    return value.end;
}

void layouts_read(const Layouts *layouts, ScanMethod method, JsonCursor *cursor, JsonBatch *batch)
{
    (void)method;
#ifdef __x86_64__
    if (method == SCAN_BEST && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        layouts_read_avx2(layouts, cursor, batch);
        return;
    }
#endif
    layouts_read_portable(layouts, cursor, batch);
}
