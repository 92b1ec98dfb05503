/* Learns the layouts of events.
 *
 * A profiler prints all events of one kind with the same format string, so only their values differ. When
 * the general parser (event.c) has read an event, this file cuts the event's text at the values and stores
 * the parts as a chain of steps. Each step is fixed text and an action for the value after it. For
 * example,
 *
 *     ,{"ph":"X","name":"gemm","ts":12.5,"id":7}
 *
 * becomes these four steps:
 *
 *     ,{"ph":"X","name":"    READ_WORD    stores gemm as the name
 *     ","ts":                READ_TIME    stores 12500 ns
 *     ,"id":                 SKIP_NUMBER  the importer does not use "id"
 *     }                      KEEP_EVENT
 *
 * The phase and the category are part of the fixed text, so they cost nothing to read. Chains share the
 * steps that they start with, and so form a tree. If a later event has "dur" in place of "id", it shares
 * the first two steps, and its step ,"dur": becomes an alternative to the step ,"id":. */
#include "import/json/layout.h"

#include <stdlib.h>

/* A file with more variety than these limits allow is still read correctly, but more slowly. */
enum {
    MOST_STEPS = 4096,
    MOST_ALTERNATIVES = 32,
    MOST_FIXED_BYTES = 512
};

void layouts_clear(Layouts *layouts)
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

/* Finds the step among the alternatives at `link`, or adds it. The newest alternative is tried first,
 * because profilers write events of one kind together. If there are too many, the oldest is dropped. */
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

/* Adds one step for each 32 bytes of the text. The final step gets the action of `last`. */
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

/* Decides whether a value belongs to the fixed text or varies between events. If it varies, `step` gets
 * the action that reads or skips it. The category is fixed even in an event that is only counted, because
 * it decides whether a flow is kept. */
static SpanRole plan_span(const ValueSpan *span, bool is_read, LayoutStep *step)
{
    JsonKind kind = span->value.kind;
    bool number = kind == JSON_BARE && json_is_numeric(*span->value.begin);
    if (span->field == FIELD_PHASE || span->field == FIELD_CATEGORY)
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

/* Returns the first value that the layout may skip without storing it. An event that is only counted needs
 * none of its values. But until its "ph" appears, it can look like an event that is kept, and the reader
 * never backtracks. So the values up to the phase are stored for both. */
static const ValueSpan *first_skippable(bool is_used, const ValueSpans *spans)
{
    const ValueSpan *span = spans->items + spans->count;
    if (!is_used)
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

void layouts_learn(Layouts *layouts, const char *begin, const char *end, const JsonEvent *event, bool is_used,
                   const ValueSpans *spans)
{
    if (spans->count > MOST_SPANS)
        return;
    const ValueSpan *unread = first_skippable(is_used, spans);
    if (!is_learnable(begin, end, unread, spans))
        return;
    if (!layouts->steps &&
        !(layouts->steps = aligned_alloc(sizeof(LayoutStep), MOST_STEPS * sizeof(LayoutStep))))
        memory_exhausted();
    if (layouts->step_count + (spans->count + 1) * (MOST_FIXED_BYTES / STEP_TEXT_BYTES) > MOST_STEPS)
        layouts_clear(layouts);
    LayoutStep **link = &layouts->first;
    for (const ValueSpan *span = spans->items; span < spans->items + spans->count; span++) {
        LayoutStep step;
        if (plan_span(span, span < unread, &step) == SPAN_VARIES) {
            link = &add_text(layouts, link, begin, span->value.begin, &step)->next;
            begin = span->value.end;
        }
    }
    add_text(layouts, link, begin, end,
             &(LayoutStep){.action = is_used ? KEEP_EVENT : COUNT_EVENT,
                           .present = event->present,
                           .phase = (uint8_t)event->values[FIELD_PHASE],
                           .category = json_word(event, FIELD_CATEGORY)});
}

const char *layout_read_slowly(const LayoutStep *step, const char *at, const JsonCursor *cursor,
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
#elif defined(__aarch64__)
    if (method == SCAN_BEST) {
        layouts_read_neon(layouts, cursor, batch);
        return;
    }
#endif
    layouts_read_portable(layouts, cursor, batch);
}
