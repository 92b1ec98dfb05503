/* Reads events by walking the tree of layouts that layout.c has learned.
 *
 * At each step, one vector comparison checks the fixed text, and the step's action reads the value after
 * it. If the text or the value does not match, the reader tries the step's alternative. For example, with
 * the two layouts in layout.c and the input
 *
 *     ,{"ph":"X","name":"relu","ts":20,"id":8}
 *
 * the first step matches 19 bytes and reads relu, and the second matches ","ts": and reads 20000 ns. The
 * newest third step, ,"dur":, does not match, so its alternative ,"id": is tried, and skips the 8. The
 * last step matches the brace and keeps the event. If no alternative is left, the general parser reads the
 * event again from its start.
 *
 * This file is a template that is compiled once for each instruction set. The file that includes it
 * defines SCAN_INLINE and three functions, which may read up to JSON_PADDING bytes past the end of the
 * text:
 *
 *   text_fits(step, at)   whether the step's fixed text is at `at`
 *   after_plain(at)       finds the first quote, backslash, control character or non-ASCII byte
 *   after_flat(at)        finds the first quote, bracket, brace or NUL
 *
 * The functions that read a value return its end, or NULL if they cannot read it. */
#pragma once

#include "import/json/digits.h"
#include "import/json/layout.h"
#include "import/json/number.h"

/* Reads up to 16 digits. If there are more, the next step does not match, and the general parser takes
 * over. */
SCAN_INLINE const char *read_digits(const char *at, uint64_t *number)
{
    uint64_t high = load_digits(at);
    unsigned count = count_digits(high);
    if (count < 8) {
        *number = sum_digits(high, count);
        return count ? at + count : NULL;
    }
    uint64_t low = load_digits(at + 8);
    count = count_digits(low);
    *number = sum_digits(high, 8) * POWERS_OF_TEN[count] + sum_digits(low, count);
    return at + 8 + count;
}

SCAN_INLINE const char *read_integer(const char *at, int64_t *value)
{
    uint64_t number;
    bool negative = *at == '-';
    const char *end =
        __builtin_expect(negative, false) ? read_digits(at + 1, &number) : read_digits(at, &number);
    *value = negative ? -(int64_t)number : (int64_t)number;
    return end;
}

SCAN_INLINE const char *skip_number(const char *at)
{
    const char *end = at + count_digits(load_digits(at));
    while (json_is_numeric(*end))
        end++;
    return end > at ? end : NULL;
}

/* XLA writes "1e-06" as the duration of each instant. */
SCAN_INLINE const char *read_time_with_exponent(const char *at, int64_t *time_ns)
{
    const char *end = skip_number(at);
    return json_parse_time(at, end, time_ns) ? end : NULL;
}

/* Reads microseconds as nanoseconds. The fourth digit after the point rounds the result. */
SCAN_INLINE const char *read_time(const char *at, int64_t *time_ns)
{
    const char *begin = at;
    uint64_t whole;
    if (!(at = read_digits(at, &whole)) || whole >= INT64_MAX / 1000)
        return NULL;
    *time_ns = (int64_t)whole * 1000;
    if (*at != '.')
        return __builtin_expect(*at == 'e', false) ? read_time_with_exponent(begin, time_ns) : at;
    uint64_t digits = load_digits(++at);
    unsigned count = count_digits(digits);
    uint64_t kept = count < 4 ? digits & ((UINT64_C(1) << 8 * count) - 1) : digits;
    *time_ns += (int64_t)sum_digits(kept, 3) + ((kept >> 24 & 0xff) >= 5);
    for (at += count; count == 8 && json_is_digit(*at);)
        at++;
    return at;
}

/* Finds the end of an empty object, or of a possibly nested array of numbers and plain strings. Returns
 * NULL for any other container. */
SCAN_INLINE const char *after_array(const char *at, int64_t depth, const ImportLimits *limits)
{
    if (*at != '[')
        return at[0] == '{' && at[1] == '}' && depth < limits->nesting ? at + 2 : NULL;
    for (int64_t open = 0;; at = after_flat(at + 1)) {
        if (*at == '[') {
            if (depth + ++open > limits->nesting)
                return NULL;
        } else if (*at == ']') {
            if (--open == 0)
                return at + 1;
        } else if (*at == '"') {
            const char *begin = at + 1;
            at = after_plain(begin);
            if (*at != '"' || at - begin > limits->string_bytes || (at[1] != ',' && at[1] != ']'))
                return NULL;
        } else {
            return NULL;
        }
    }
}

SCAN_INLINE const char *read_string(const LayoutStep *step, StepAction action, const char *at,
                                    const JsonCursor *cursor, JsonBatch *batch, JsonEvent *event)
{
    const char *end = after_plain(at);
    if (*end != '"' || end - at > cursor->limits->string_bytes)
        return layout_read_slowly(step, at, cursor, batch, event);
    if (action == READ_WORD)
        event->values[step->field] = names_intern(&batch->words, at, (size_t)(end - at));
    if (action == READ_STRING &&
        !json_convert(batch, step->field, &(JsonValue){.kind = JSON_STRING, .begin = at, .end = end},
                      &event->values[step->field]))
        return NULL;
    return end;
}

/* Paddle writes "12.345 us". */
SCAN_INLINE const char *read_quoted_time(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                                         JsonBatch *batch, JsonEvent *event)
{
    const char *end = read_time(at, &event->values[step->field]);
    if (end && memcmp(end, " us\"", strlen(" us\"")) == 0)
        return end + strlen(" us");
    return end && *end == '"' ? end : layout_read_slowly(step, at, cursor, batch, event);
}

/* XLA and rocprof write every number in quotes. */
SCAN_INLINE const char *read_quoted_integer(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                                            JsonBatch *batch, JsonEvent *event)
{
    const char *end = read_integer(at, &event->values[step->field]);
    return end && *end == '"' && end - at <= cursor->limits->string_bytes
               ? end
               : read_string(step, READ_STRING, at, cursor, batch, event);
}

SCAN_INLINE const char *read_container(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                                       JsonBatch *batch, JsonEvent *event)
{
    const char *end = after_array(at, step->depth, cursor->limits);
    if (!end)
        return layout_read_slowly(step, at, cursor, batch, event);
    if (step->action == READ_CONTAINER)
        event->values[step->field] = names_intern(&batch->words, at, (size_t)(end - at));
    return end;
}

/* Reads the event that follows `at`. Returns its end, or NULL if it matches no layout. */
SCAN_INLINE const char *read_event(const LayoutStep *step, const char *at, const JsonCursor *cursor,
                                   JsonBatch *batch, JsonEvent *event)
{
    while (step) {
        if (!text_fits(step, at)) {
            step = step->other;
            continue;
        }
        const char *end = at + step->length;
        switch (step->action) {
        case READ_NOTHING:
            break;
        case READ_INTEGER:
            end = read_integer(end, &event->values[step->field]);
            break;
        case READ_TIME:
            end = read_time(end, &event->values[step->field]);
            break;
        case READ_QUOTED_TIME:
            end = read_quoted_time(step, end, cursor, batch, event);
            break;
        case READ_WORD:
            end = read_string(step, READ_WORD, end, cursor, batch, event);
            break;
        case READ_STRING:
            end = read_quoted_integer(step, end, cursor, batch, event);
            break;
        case SKIP_STRING:
            end = read_string(step, SKIP_STRING, end, cursor, batch, event);
            break;
        case SKIP_NUMBER:
            end = skip_number(end);
            break;
        case READ_CONTAINER:
        case SKIP_CONTAINER:
            end = read_container(step, end, cursor, batch, event);
            break;
        case KEEP_EVENT:
            event->present = step->present;
            event->values[FIELD_PHASE] = step->phase;
            event->values[FIELD_CATEGORY] = step->category;
            batch->events.count++;
            return end;
        case COUNT_EVENT:
            return end;
        default:
            __builtin_unreachable();
        }
        if (__builtin_expect(!end, false)) {
            step = step->other;
            continue;
        }
        at = end;
        step = step->next;
    }
    return NULL;
}

SCAN_INLINE void read_events(const Layouts *layouts, JsonCursor *cursor, JsonBatch *batch)
{
    for (const char *at = cursor->at;; batch->seen_events++) {
        array_reserve(&batch->events, batch->events.count + 1);
        const char *end =
            read_event(layouts->first, at, cursor, batch, &batch->events.items[batch->events.count]);
        if (!end) {
            cursor->at = at;
            return;
        }
        at = end;
    }
}
