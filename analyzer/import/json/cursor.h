/* Reading JSON value by value, as profilers really write it. What is not valid is mended and counted where
 * its meaning is plain, and called malformed where it is not. */
#pragma once

#include "import/limits.h"

/* A cursor's text is followed by this many NULs, so that scanning needs no test for its end. */
enum {
    JSON_PADDING = 64
};

typedef enum {
    JSON_OK,
    JSON_CLOSED,     /* the object or array has no more in it */
    JSON_INCOMPLETE, /* the answer lies past the end of the text */
    JSON_MALFORMED,
    JSON_PAST_LIMIT
} JsonStatus;

typedef struct {
    int64_t strings, syntax;
} JsonRepairs;

typedef struct {
    const char *at, *end;
    bool final;        /* no more text will follow */
    bool guess_quotes; /* what follows a quote decides whether it ends its string */
    int64_t depth;     /* containers that are open around `at` */
    JsonRepairs repairs;
    const ImportLimits *limits;
    Limit passed; /* after JSON_PAST_LIMIT */
} JsonCursor;

typedef enum {
    JSON_MISSING,
    JSON_BARE, /* a number, true, null, inf, ... */
    JSON_STRING,
    JSON_CONTAINER
} JsonKind;

typedef struct {
    JsonKind kind;
    const char *begin, *end; /* a string's, inside its quotes */
    bool needs_decoding;
    bool raw_backslashes; /* its writer did not escape, so \n is two characters too */
} JsonValue;

/* What is open while a container is being skipped. Only the innermost 63 are checked for their kind. */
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

/* What the numbers that nobody reads may consist of. */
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

/* Steps over white space and comments. JSON_OK means that there is a byte at the cursor. */
JsonStatus json_skip_space(JsonCursor *cursor);

/* Steps over the bracket at the cursor. */
JsonStatus json_open(JsonCursor *cursor);

/* Each steps over the comma before the next member or element, or over the closing bracket. The first also
 * reads the key and its colon. */
JsonStatus json_next_member(JsonCursor *cursor, bool first, JsonValue *key);
JsonStatus json_next_element(JsonCursor *cursor, bool first);

/* The value of a member, whole. */
JsonStatus json_read_value(JsonCursor *cursor, JsonValue *value);

/* From an opening bracket to the end of its container. After JSON_INCOMPLETE it can go on from the cursor. */
JsonStatus json_skip_container(JsonCursor *cursor, JsonSkip *skip);

/* Strings are in string.c. */

typedef enum {
    JSON_IN_MEMBER, /* the string is a member's value */
    JSON_ANYWHERE
} JsonStringPlace;

JsonStatus json_read_string(JsonCursor *cursor, JsonStringPlace place, JsonValue *value);

/* The value's text, as valid UTF-8 without NULs. It may lie in `scratch`. */
const char *json_decode(const JsonValue *value, JsonText *scratch, size_t *length);

/* Whether a brace and one of the keys that every event has start here. */
bool json_starts_event(const char *at);
