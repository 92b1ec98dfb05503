/* Looks up the members and elements of a JSON value whose whole text is in memory. Each lookup scans the
 * value from its start, so this is for small values and not for events. A value that is missing, malformed or
 * of another type has no members and no elements. */
#pragma once

#include "base/names.h"
#include "import/json/cursor.h"

/* A value, with the cursor at its first byte. After json_members_next(), the cursor is inside the value. */
typedef struct {
    JsonCursor cursor;
    bool is_open;
} JsonMembers;

/* The value that starts at `at`. JSON_PADDING NULs must follow `end`. */
JsonMembers json_members_at(const char *at, const char *end, const ImportLimits *limits);

/* Copies a text into `copy`, with the padding, and returns its value. An empty text may be NULL. */
JsonMembers json_members_copy(const char *text, size_t length, JsonText *copy, const ImportLimits *limits);
JsonMembers json_members_find(const JsonMembers *object, const char *key);

/* Steps to the next element of an array. Returns false after the last one. */
bool json_members_next(JsonMembers *array, JsonMembers *element);

/* Returns the value of a number or of a quoted number, or else UNKNOWN. */
int64_t json_members_integer(JsonMembers value);

/* Interns a string. Any other value gives NO_NAME. A string that needs a repair is counted in `repairs`. */
NameId json_members_name(JsonMembers value, Names *names, int64_t *repairs);
