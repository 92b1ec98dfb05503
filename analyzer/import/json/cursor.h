/* Reads JSON one value at a time, including the invalid JSON that real profilers write. Invalid text is
 * repaired and counted if its meaning is clear, and is reported as JSON_MALFORMED otherwise. */
#pragma once

#include "import/limits.h"

/* The text of a cursor must be followed by this many NULs, so that scanning loops need no bounds check. */
enum {
    JSON_PADDING = 64
};

typedef enum {
    JSON_OK,
    JSON_CLOSED,     /* the object or array has ended */
    JSON_INCOMPLETE, /* more text is needed */
    JSON_MALFORMED,
    JSON_PAST_LIMIT
} JsonStatus;

typedef struct {
    int64_t strings, syntax;
} JsonRepairs;

typedef struct {
    const char *at, *end;
    bool final;        /* no more text will follow */
    bool guess_quotes; /* allow unescaped quotes in strings; see string.c */
    int64_t depth;     /* the number of open arrays and objects at `at` */
    JsonRepairs repairs;
    const ImportLimits *limits;
    Limit passed; /* the limit that was exceeded, after JSON_PAST_LIMIT */
} JsonCursor;

typedef enum {
    JSON_MISSING,
    JSON_BARE, /* a number, true, null, inf, ... */
    JSON_STRING,
    JSON_CONTAINER
} JsonKind;

typedef struct {
    JsonKind kind;
    const char *begin, *end; /* for a string, without its quotes */
    bool needs_decoding;
    bool raw_backslashes; /* the writer did not escape backslashes, so even \n is two characters */
} JsonValue;

/* The brackets that are open while a container is skipped. `kinds` is a stack of bits: 1 for an object and
 * 0 for an array. Only the innermost 63 brackets are checked against their closing brackets. */
typedef struct {
    int64_t depth;
    uint64_t kinds;
} JsonSkip;

typedef ARRAY(char) JsonText;

static inline bool json_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline bool json_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Whether the character can be part of a number. Numbers that are skipped get no stricter check. */
static inline bool json_is_numeric(char c)
{
    return json_is_digit(c) || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E';
}

static inline const char *json_after_space(const char *at)
{
    while (json_is_space(*at))
        at++;
    return at;
}

static inline size_t json_length(const JsonValue *value)
{
    return (size_t)(value->end - value->begin);
}

static inline bool json_equals(const JsonValue *value, const char *text)
{
    return json_length(value) == strlen(text) && memcmp(value->begin, text, json_length(value)) == 0;
}

static inline JsonStatus json_past_limit(JsonCursor *cursor, Limit limit)
{
    cursor->passed = limit;
    return JSON_PAST_LIMIT;
}

/* Skips white space and comments. JSON_OK means that there is a byte at the cursor. */
JsonStatus json_skip_space(JsonCursor *cursor);

/* Consumes the opening bracket at the cursor. */
JsonStatus json_open(JsonCursor *cursor);

/* Both consume the comma before the next member or element, or consume the closing bracket and return
 * JSON_CLOSED. json_next_member() also reads the key and its colon. */
JsonStatus json_next_member(JsonCursor *cursor, bool first, JsonValue *key);
JsonStatus json_next_element(JsonCursor *cursor, bool first);

/* Reads the complete value of a member, even if it is an array or an object. */
JsonStatus json_read_value(JsonCursor *cursor, JsonValue *value);

/* Skips from an opening bracket to the end of its container. After JSON_INCOMPLETE, another call with more
 * text and the same `skip` continues from the cursor. */
JsonStatus json_skip_container(JsonCursor *cursor, JsonSkip *skip);

/* The rest is defined in string.c. */

typedef enum {
    JSON_IN_MEMBER, /* the string is a member's value */
    JSON_ANYWHERE
} JsonStringPlace;

JsonStatus json_read_string(JsonCursor *cursor, JsonStringPlace place, JsonValue *value);

/* Returns the value's text as valid UTF-8 without NULs. The result may point into `scratch`. */
const char *json_decode(const JsonValue *value, JsonText *scratch, size_t *length);

/* Whether an event seems to start here: an opening brace, then a usual key such as "ph" or "name". */
bool json_starts_event(const char *at);
