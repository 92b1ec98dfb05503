/* Definitions, and the tables that the lanes share. */
#include "import/native/reader.h"

#include "base/text.h"
#include "import/spelling.h"

#include <stdlib.h>

/* Ids are dense, but for those lost to a full disk. */
enum {
    MOST_MISSING_NAMES = 1 << 20,
    MOST_NOTES = 64,
    MOST_NAMED_DEVICES = 4096
};

static bool define_name(Reader *reader, const KspanText *text)
{
    if (text->id > names_limit(&reader->trace->names) + MOST_MISSING_NAMES)
        return false;
    while (reader->names.count <= text->id)
        *array_push(&reader->names) = reader->unknown_name;
    reader->names.items[text->id] = spelling_demangled(&reader->trace->names, text->text, text->length);
    return true;
}

static NameId command_line(Names *names, const KspanText *text)
{
    char *arguments = memory_copy_text(text->text, text->length);
    Bytes line = {0};
    for (size_t at = 0; at < text->length; at += strlen(arguments + at) + 1) {
        char *word = text_shell_word(arguments + at);
        bytes_append(&line, " ", at > 0);
        bytes_append(&line, word, strlen(word));
        free(word);
    }
    NameId name = line.count ? names_intern(names, (const char *)line.items, line.count) : NO_NAME;
    array_free(&line);
    free(arguments);
    return name;
}

/* Where a property that is plain text goes, or NULL. */
static NameId *place_of_property(RunInfo *run, uint32_t property)
{
    switch (property) {
    case KSPAN_OPTIONS:
        return &run->recording_options;
    case KSPAN_DRIVER_VERSION:
        return &run->driver_version;
    case KSPAN_CUPTI_VERSION:
        return &run->cupti_version;
    case KSPAN_FRAMEWORK:
        return &run->framework;
    default:
        return NULL;
    }
}

static void define_property(Reader *reader, const KspanText *text)
{
    Trace *trace = reader->trace;
    NameId *plain = place_of_property(&trace->run, text->id);
    if (text->id == KSPAN_COMMAND && trace->run.command == NO_NAME) {
        trace->run.command = command_line(&trace->names, text);
    } else if (plain && *plain == NO_NAME) {
        *plain = names_intern(&trace->names, text->text, text->length);
    } else if (text->id == KSPAN_NOTE && trace->run.notes.count < MOST_NOTES) {
        char *note = memory_copy_text(text->text, text->length);
        trace_add_note(trace, note);
        free(note);
    }
}

bool reader_define(Reader *reader, const KspanHead *head)
{
    if (framework_defines(head->type))
        return framework_define(reader, head);
    if (head->type != KSPAN_NAME && head->type != KSPAN_PROPERTY && head->type != KSPAN_DEVICE_NAME)
        return stacks_define(&reader->stacks, head);
    const KspanText *text = RECORD_AS(KspanText, head);
    if (!text || text->length > record_bytes(head) - sizeof *text)
        return false;
    if (head->type == KSPAN_NAME)
        return define_name(reader, text);
    if (head->type == KSPAN_PROPERTY)
        define_property(reader, text);
    else if (text->id < MOST_NAMED_DEVICES)
        trace_name_device(reader->trace, text->id,
                          names_intern(&reader->trace->names, text->text, text->length));
    return true;
}

uint32_t reader_add_stream(Reader *reader, int32_t device, int64_t id)
{
    pthread_mutex_lock(&reader->lookup_lock);
    uint32_t index = trace_stream(reader->trace, reader->process, device, id);
    pthread_mutex_unlock(&reader->lookup_lock);
    return index;
}

uint32_t reader_add_shape(Reader *reader, const KspanShape *shape, int32_t registers)
{
    LaunchShape launch = {
        .grid = {value_min(shape->grid_x, INT32_MAX), shape->grid_y, shape->grid_z},
        .block = {shape->block_x, shape->block_y, shape->block_z},
        .registers = registers ? registers : -1,
        .shared_bytes =
            value_min((int64_t)shape->static_shared_bytes + shape->dynamic_shared_bytes, INT32_MAX),
    };
    pthread_mutex_lock(&reader->lookup_lock);
    uint32_t index = trace_launch_shape(reader->trace, &launch);
    pthread_mutex_unlock(&reader->lookup_lock);
    return index;
}
