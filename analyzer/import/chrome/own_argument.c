#include "import/chrome/own.h"
#include "import/json/number.h"

void own_read_argument(OwnArgument *argument, const JsonBatch *batch, const JsonEvent *event,
                       const ImportLimits *limits)
{
    NameId word = json_word(event, FIELD_OWN);
    const char *text = names_text(&batch->words, word);
    size_t length = names_length(&batch->words, word);
    argument->count = 0;
    if (*text != '{')
        return;
    array_resize(&argument->text, length + JSON_PADDING);
    memset(mempcpy(argument->text.items, text, length), 0, JSON_PADDING);
    JsonCursor cursor = {
        .at = argument->text.items, .end = argument->text.items + length, .final = true, .limits = limits};
    if (json_open(&cursor) != JSON_OK)
        return;
    while (argument->count < MOST_OWN_MEMBERS &&
           json_next_member(&cursor, argument->count == 0, &argument->keys[argument->count]) == JSON_OK &&
           json_read_value(&cursor, &argument->values[argument->count]) == JSON_OK)
        argument->count++;
}

const JsonValue *own_find(const OwnArgument *argument, const char *key)
{
    for (size_t i = 0; i < argument->count; i++)
        if (*argument->keys[i].begin == *key && json_equals(&argument->keys[i], key))
            return &argument->values[i];
    return NULL;
}

int64_t own_integer(const OwnArgument *argument, const char *key)
{
    const JsonValue *value = own_find(argument, key);
    int64_t number;
    return value && json_parse_number(value->begin, value->end, 0, &number) == value->end ? number : UNKNOWN;
}

bool own_flag(const OwnArgument *argument, const char *key)
{
    const JsonValue *value = own_find(argument, key);
    return value && json_equals(value, "true");
}

NameId own_name(OwnArgument *argument, const char *key, Names *names)
{
    const JsonValue *value = own_find(argument, key);
    if (!value || value->kind != JSON_STRING)
        return NO_NAME;
    size_t length;
    const char *text = json_decode(value, &argument->scratch, &length);
    return names_intern(names, text, length);
}

bool own_attributes(OwnArgument *argument, const Attribute attributes[], void *record, Trace *trace)
{
    bool any = false;
    for (const Attribute *attribute = attributes; attribute->key; attribute++) {
        if (!own_find(argument, attribute->key))
            continue;
        attribute_set(attribute, record,
                      attribute->form == ATTRIBUTE_NAME ? own_name(argument, attribute->key, &trace->names)
                                                        : own_integer(argument, attribute->key),
                      trace);
        any = true;
    }
    return any;
}
