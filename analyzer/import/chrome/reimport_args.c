#include "import/chrome/reimport.h"
#include "import/json/number.h"

void reimport_parse_args(ReimportArgs *args, const JsonBatch *batch, const JsonEvent *event,
                         const ImportLimits *limits)
{
    NameId word = json_word(event, FIELD_KERNSPAN);
    const char *text = names_text(&batch->words, word);
    size_t length = names_length(&batch->words, word);
    args->count = 0;
    if (*text != '{')
        return;
    array_resize(&args->text, length + JSON_PADDING);
    memset(mempcpy(args->text.items, text, length), 0, JSON_PADDING);
    JsonCursor cursor = {
        .at = args->text.items, .end = args->text.items + length, .final = true, .limits = limits};
    if (json_open(&cursor) != JSON_OK)
        return;
    while (args->count < MOST_REIMPORT_KEYS &&
           json_next_member(&cursor, args->count == 0, &args->keys[args->count]) == JSON_OK &&
           json_read_value(&cursor, &args->values[args->count]) == JSON_OK)
        args->count++;
}

const JsonValue *reimport_find(const ReimportArgs *args, const char *key)
{
    for (size_t i = 0; i < args->count; i++)
        if (*args->keys[i].begin == *key && json_equals(&args->keys[i], key))
            return &args->values[i];
    return NULL;
}

int64_t reimport_integer(const ReimportArgs *args, const char *key)
{
    const JsonValue *value = reimport_find(args, key);
    int64_t number;
    return value && json_parse_number(value->begin, value->end, 0, &number) == value->end ? number : UNKNOWN;
}

bool reimport_flag(const ReimportArgs *args, const char *key)
{
    const JsonValue *value = reimport_find(args, key);
    return value && json_equals(value, "true");
}

NameId reimport_name(ReimportArgs *args, const char *key, Names *names)
{
    const JsonValue *value = reimport_find(args, key);
    if (!value || value->kind != JSON_STRING)
        return NO_NAME;
    size_t length;
    const char *text = json_decode(value, &args->scratch, &length);
    return names_intern(names, text, length);
}

bool reimport_attributes(ReimportArgs *args, const Attribute attributes[], void *record, Trace *trace)
{
    bool any = false;
    for (const Attribute *attribute = attributes; attribute->key; attribute++) {
        if (!reimport_find(args, attribute->key))
            continue;
        attribute_set(attribute, record,
                      attribute->form == ATTRIBUTE_NAME ? reimport_name(args, attribute->key, &trace->names)
                                                        : reimport_integer(args, attribute->key),
                      trace);
        any = true;
    }
    return any;
}
