#include "import/json/members.h"

#include "import/json/number.h"

JsonMembers json_members_at(const char *at, const char *end, const ImportLimits *limits)
{
    return (JsonMembers){.cursor = {.at = json_after_space(at), .end = end, .final = true, .limits = limits}};
}

JsonMembers json_members_copy(const char *text, size_t length, JsonText *copy, const ImportLimits *limits)
{

    array_resize(copy, length + JSON_PADDING);
    memcpy(copy->items, text ? text : "", length);
    memset(copy->items + length, 0, JSON_PADDING);
    return json_members_at(copy->items, copy->items + length, limits);
}

static JsonMembers value_at(const JsonCursor *cursor, const char *at)
{
    return json_members_at(at, cursor->end, cursor->limits);
}

JsonMembers json_members_find(const JsonMembers *object, const char *key)
{
    JsonCursor cursor = object->cursor;
    JsonValue found, value;
    bool more = *cursor.at == '{' && json_open(&cursor) == JSON_OK;
    for (bool first = true; more && json_next_member(&cursor, first, &found) == JSON_OK; first = false) {
        if (json_equals(&found, key))
            return value_at(&cursor, cursor.at);
        more = json_read_value(&cursor, &value) == JSON_OK;
    }
    return value_at(&cursor, cursor.end);
}

bool json_members_next(JsonMembers *array, JsonMembers *element)
{
    JsonCursor *cursor = &array->cursor;
    bool first = !array->is_open;
    if (first && (*cursor->at != '[' || json_open(cursor) != JSON_OK))
        return false;
    array->is_open = true;
    if (json_next_element(cursor, first) != JSON_OK)
        return false;
    *element = value_at(cursor, cursor->at);
    JsonValue value;
    return json_read_value(cursor, &value) == JSON_OK && value.kind != JSON_MISSING;
}

int64_t json_members_integer(JsonMembers value)
{
    JsonValue text;
    int64_t number;
    if (json_read_value(&value.cursor, &text) != JSON_OK)
        return UNKNOWN;
    return json_parse_number(text.begin, text.end, 0, &number) == text.end ? number : UNKNOWN;
}

NameId json_members_name(JsonMembers value, Names *names, int64_t *repairs)
{
    JsonValue text;
    if (*value.cursor.at != '"' || json_read_value(&value.cursor, &text) != JSON_OK)
        return NO_NAME;
    *repairs += value.cursor.repairs.strings;
    JsonText scratch = {0};
    size_t length;
    const char *decoded = json_decode(&text, &scratch, &length);
    NameId name = names_intern(names, decoded, length);
    array_free(&scratch);
    return name;
}
