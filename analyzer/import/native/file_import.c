/* Reads definition records, and fills the tables that the two parsers share. */
#include "import/native/file_import.h"

#include "base/text.h"
#include "import/spelling.h"

#include <stdlib.h>

/* Name ids are consecutive, except for those that were lost when the disk was full. */
enum {
    MOST_MISSING_NAMES = 1 << 20,
    MOST_NOTES = 64,
    MOST_NAMED_DEVICES = 4096
};

static bool define_name(FileImport *import, const KspanText *text)
{
    if (text->id > names_limit(&import->trace->names) + MOST_MISSING_NAMES)
        return false;
    while (import->names.count <= text->id)
        *array_push(&import->names) = import->unknown_name;
    import->names.items[text->id] = spelling_demangled(&import->trace->names, text->text, text->length);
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

/* Returns the field that stores a plain-text property, or NULL for any other property. */
static NameId *field_of_property(RunInfo *run, uint32_t property)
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

static void define_property(FileImport *import, const KspanText *text)
{
    Trace *trace = import->trace;
    NameId *plain = field_of_property(&trace->run, text->id);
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

/* Each line of the bus moves two bits in a cycle of the memory's clock. That rule is for a GPU's own memory,
 * so a device that shares the host's memory gets no figure. */
static int64_t bandwidth_of(const KspanDevice *record)
{
    int64_t bytes_per_second_and_line = (int64_t)record->memory_clock_khz * 1000 * 2 / 8;
    return record->integrated ? UNKNOWN : value_scaled(bytes_per_second_and_line, record->memory_bus_bits);
}

static bool define_device(Trace *trace, const KspanDevice *record)
{
    if (!record || record->device >= MOST_NAMED_DEVICES)
        return record != NULL;
    Device device = device_unknown((int32_t)record->device);
    device.vendor = VENDOR_NVIDIA;
    device.compute_major = value_if_positive(record->compute_major);
    device.compute_minor = record->compute_major ? record->compute_minor : UNKNOWN;
    device.multiprocessors = value_if_positive(record->multiprocessors);
    device.clock_hz = value_scaled(record->clock_khz, 1000);
    device.limits =
        (MultiprocessorLimits){.threads = value_if_positive(record->most_threads),
                               .blocks = value_if_positive(record->most_blocks),
                               .registers = value_if_positive(record->most_registers),
                               .shared_bytes = value_if_positive(record->most_shared_bytes),
                               .reserved_shared_bytes = value_if_positive(record->driver_shared_bytes)};
    device.memory_bytes = value_if_positive((int64_t)record->memory_bytes);
    device.cache_bytes = value_if_positive(record->l2_cache_bytes);
    device.peak_bytes_per_second = bandwidth_of(record);
    trace_add_device(trace, &device);
    return true;
}

static bool define_default_stream(FileImport *import, const KspanDefaultStream *record)
{
    if (record && record->device < MOST_NAMED_DEVICES && import->default_streams.count < MOST_NAMED_DEVICES)
        *array_push(&import->default_streams) =
            (Stream){.process = import->process, .device = (int32_t)record->device, .id = record->stream_id};
    return record != NULL;
}

static bool define_in_ledger(FileImport *import, const KspanHead *head)
{
    const KspanHeld *held = head->type == KSPAN_HELD ? RECORD_AS(KspanHeld, head) : NULL;
    const KspanSaved *saved = head->type == KSPAN_SAVED ? RECORD_AS(KspanSaved, head) : NULL;
    if (held && held->address && held->allocated_ns < import->time_limit_ns &&
        held->freed_ns < import->time_limit_ns)
        *array_push(&import->held) = *held;
    if (saved && saved->from_ns < saved->to_ns && saved->to_ns < import->time_limit_ns)
        *array_push(&import->saved) = *saved;
    return held || saved;
}

bool file_import_define(FileImport *import, const KspanHead *head)
{
    if (framework_defines(head->type))
        return framework_define(import, head);
    if (head->type == KSPAN_CALL_SITE)
        return python_define(import, head);
    if (head->type == KSPAN_HELD || head->type == KSPAN_SAVED)
        return define_in_ledger(import, head);
    if (head->type == KSPAN_DEVICE)
        return define_device(import->trace, RECORD_AS(KspanDevice, head));
    if (head->type == KSPAN_DEFAULT_STREAM)
        return define_default_stream(import, RECORD_AS(KspanDefaultStream, head));
    if (head->type != KSPAN_NAME && head->type != KSPAN_PROPERTY && head->type != KSPAN_DEVICE_NAME)
        return stacks_define(&import->stacks, head);
    const KspanText *text = RECORD_AS(KspanText, head);
    if (!text || text->length > record_bytes(head) - sizeof *text)
        return false;
    if (head->type == KSPAN_NAME)
        return define_name(import, text);
    if (head->type == KSPAN_PROPERTY)
        define_property(import, text);
    else if (text->id < MOST_NAMED_DEVICES)
        trace_name_device(import->trace, text->id,
                          names_intern(&import->trace->names, text->text, text->length));
    return true;
}

uint32_t file_import_add_stream(FileImport *import, int32_t device, int64_t id)
{
    pthread_mutex_lock(&import->lookup_lock);
    uint32_t index = trace_stream(import->trace, import->process, device, id);
    pthread_mutex_unlock(&import->lookup_lock);
    return index;
}

uint32_t file_import_add_shape(FileImport *import, const KspanShape *shape, int32_t registers)
{
    LaunchShape launch = {
        .grid = {value_min(shape->grid_x, INT32_MAX), shape->grid_y, shape->grid_z},
        .block = {shape->block_x, shape->block_y, shape->block_z},
        .registers = registers ? registers : -1,
        .shared_bytes =
            value_min((int64_t)shape->static_shared_bytes + shape->dynamic_shared_bytes, INT32_MAX),
    };
    pthread_mutex_lock(&import->lookup_lock);
    uint32_t index = trace_launch_shape(import->trace, &launch);
    pthread_mutex_unlock(&import->lookup_lock);
    return index;
}
