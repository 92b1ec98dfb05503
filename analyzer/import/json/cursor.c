#include "import/json/cursor.h"

/* Returns the end of the comment that starts at `at`, or NULL if more text is needed. */
static const char *after_comment(const JsonCursor *cursor, const char *at)
{
    const char *closer = at[1] == '/' ? "\n" : "*/";
    const char *found = memmem(at + 2, (size_t)(cursor->end - at - 2), closer, strlen(closer));
    return found ? found + strlen(closer) : cursor->final ? cursor->end : NULL;
}

JsonStatus json_skip_space(JsonCursor *cursor)
{
    for (;;) {
        const char *at = cursor->at = json_after_space(cursor->at);
        if (at >= cursor->end || (*at == '/' && at + 1 == cursor->end))
            return JSON_INCOMPLETE;
        if (*at != '/' || (at[1] != '/' && at[1] != '*'))
            return JSON_OK;
        if (!(at = after_comment(cursor, at)))
            return JSON_INCOMPLETE;
        cursor->at = at;
        cursor->repairs.syntax++;
    }
}

JsonStatus json_open(JsonCursor *cursor)
{
    cursor->at++;
    return ++cursor->depth > cursor->limits->nesting ? json_past_limit(cursor, LIMIT_NESTING) : JSON_OK;
}

static JsonStatus next_item(JsonCursor *cursor, bool first, char closer)
{
    int64_t commas = 0;
    for (;; commas++, cursor->at++) {
        if (json_skip_space(cursor) != JSON_OK)
            return JSON_INCOMPLETE;
        if (*cursor->at != ',')
            break;
    }
    bool closed = *cursor->at == closer;
    cursor->repairs.syntax += commas != (first || closed ? 0 : 1);
    if (!closed)
        return JSON_OK;
    cursor->at++;
    cursor->depth--;
    return JSON_CLOSED;
}

JsonStatus json_next_element(JsonCursor *cursor, bool first)
{
    return next_item(cursor, first, ']');
}

static bool ends_bare(char c)
{
    return json_is_space(c) || c == ',' || c == '}' || c == ']' || c == '"' || c == '{' || c == '[' ||
           c == ':' || c == '\0';
}

static JsonStatus read_bare(JsonCursor *cursor, JsonValue *value)
{
    const char *at = cursor->at;
    bool numeric = true;
    for (; !ends_bare(*at) && !(at[0] == '/' && (at[1] == '/' || at[1] == '*')); at++)
        numeric &= json_is_numeric(*at);
    *value = (JsonValue){.kind = at == cursor->at ? JSON_MISSING : JSON_BARE, .begin = cursor->at, .end = at};
    if (at - cursor->at > cursor->limits->string_bytes)
        return json_past_limit(cursor, LIMIT_STRING_BYTES);
    if (at >= cursor->end)
        return JSON_INCOMPLETE;
    value->needs_decoding = value->raw_backslashes = !numeric;
    cursor->at = at;
    cursor->repairs.syntax += !(numeric && value->kind == JSON_BARE) && !json_equals(value, "null") &&
                              !json_equals(value, "true") && !json_equals(value, "false");
    return JSON_OK;
}

JsonStatus json_next_member(JsonCursor *cursor, bool first, JsonValue *key)
{
    JsonStatus status = next_item(cursor, first, '}');
    if (status != JSON_OK)
        return status;
    status = *cursor->at == '"' ? json_read_string(cursor, JSON_ANYWHERE, key) : read_bare(cursor, key);
    if (status == JSON_OK)
        status = json_skip_space(cursor);
    if (status != JSON_OK)
        return status;
    if (key->kind == JSON_MISSING || *cursor->at != ':')
        return JSON_MALFORMED;
    cursor->at++;
    return json_skip_space(cursor);
}

static JsonStatus skip_bracket(JsonCursor *cursor, JsonSkip *skip)
{
    char bracket = *cursor->at;
    uint64_t is_object = bracket == '{' || bracket == '}';
    if (bracket == '{' || bracket == '[') {
        /* The highest set bit marks the bottom of the stack. */
        skip->kinds = (skip->kinds ? skip->kinds : 1) << 1 | is_object | (skip->kinds & UINT64_C(1) << 63);
        skip->depth++;
        return json_open(cursor);
    }
    if (skip->kinds > 1) {
        if ((skip->kinds & 1) != is_object)
            return JSON_MALFORMED;
        skip->kinds >>= 1;
    }
    cursor->at++;
    cursor->depth--;
    return --skip->depth == 0 ? JSON_CLOSED : JSON_OK;
}

JsonStatus json_skip_container(JsonCursor *cursor, JsonSkip *skip)
{
    for (JsonStatus status = JSON_OK;;) {
        cursor->at += strcspn(cursor->at, "\"[]{}");
        if (cursor->at >= cursor->end)
            return JSON_INCOMPLETE;
        if (*cursor->at == '"')
            status = json_read_string(cursor, JSON_ANYWHERE, &(JsonValue){0});
        else if (*cursor->at == '\0')
            cursor->at++;
        else
            status = skip_bracket(cursor, skip);
        if (status != JSON_OK)
            return status == JSON_CLOSED ? JSON_OK : status;
    }
}

JsonStatus json_read_value(JsonCursor *cursor, JsonValue *value)
{
    if (*cursor->at == '"')
        return json_read_string(cursor, JSON_IN_MEMBER, value);
    if (*cursor->at != '[' && *cursor->at != '{')
        return read_bare(cursor, value);
    *value = (JsonValue){.kind = JSON_CONTAINER, .begin = cursor->at};
    JsonStatus status = json_skip_container(cursor, &(JsonSkip){0});
    value->end = cursor->at;
    return status;
}
