#include "import/import.h"

#include "base/text.h"
#include "import/chrome/chrome.h"
#include "import/format.h"
#include "import/native/native.h"
#include "import/nsys/nsys.h"

#include <stdlib.h>

enum {
    /* import_holds_trace() stops at this many events. An importer declines other data well before that. */
    PROBE_EVENTS = 1 << 18
};

static int64_t read_input(void *input, void *buffer, size_t size, Error *error)
{
    return input_read(input, buffer, size, error);
}

static bool has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path);
    return length >= strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0;
}

static ImportResult explain_nsys_report(const char *path, Error *error)
{
    char *word = text_shell_word(path);
    error_set(error,
              "only Nsight Systems can read its reports; run `nsys export --type sqlite %s`, and name the "
              ".sqlite file that it writes",
              word);
    free(word);
    return NOT_A_TRACE;
}

static ImportResult import_other(const char *path, Input *input, const ImportOptions *options, Error *error)
{
    ImportResult result =
        options->read_other ? options->read_other(options->other_context, input, error) : NOT_A_TRACE;
    if (result != NOT_A_TRACE)
        return result;
    const uint8_t *head;
    size_t length = input_peek(input, &head);
    if (length == 0 && input_cut_short(input)) {
        error_set(error, "it is cut short before any event");
        return IMPORT_FAILED;
    }
    /* NVIDIA does not document the format, so its name is a second sign of it. */
    if (length > 0 && (has_suffix(path, ".nsys-rep") || has_suffix(path, ".qdrep")))
        return explain_nsys_report(path, error);
    format_explain(head, length, error);
    return NOT_A_TRACE;
}

static ImportResult import_input(const Source *source, const char *name, Input *input,
                                 const ImportOptions *options, TraceList *traces, Error *error)
{
    const char *path = source->paths.items[0];
    const uint8_t *head;
    size_t length = input_peek(input, &head);
    if (format_of(head, length) >= FILE_JSON) {
        if (!input_decode_text(input, error))
            return IMPORT_FAILED;
        length = input_peek(input, &head);
    }
    FileFormat format = format_of(head, length);
    /* In a folder, text that quotes a trace is more likely a note about it. */
    if (format == FILE_TEXT_AND_JSON)
        format = source->optional ? FILE_OTHER : FILE_JSON;
    switch (format) {
    case FILE_NATIVE:
        return native_import_stream(name, read_input, input, options, traces, error) ? IMPORTED
                                                                                     : IMPORT_FAILED;
    case FILE_SQLITE:
        return nsys_import(path, input, options, traces, error);
    case FILE_JSON:
        return chrome_import(input, &options->limits, NULL, traces, error);
    case FILE_NSYS_REPORT:
        return explain_nsys_report(path, error);
    default:
        return import_other(path, input, options, error);
    }
}

static const char *display_name(const Source *source)
{
    return strcmp(source->paths.items[0], "-") == 0 ? "standard input" : source->paths.items[0];
}

static ImportResult open_and_import(const Source *source, const ImportOptions *options, TraceList *traces,
                                    Error *error)
{
    Input *input = input_open(source->paths.items[0], options, error);
    ImportResult result =
        input ? import_input(source, display_name(source), input, options, traces, error) : IMPORT_FAILED;
    input_close(input);
    return result;
}

static bool import_file(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    const char *name = display_name(source);
    ImportResult result = open_and_import(source, options, traces, error);
    if (result == IMPORTED || (result == NOT_A_TRACE && source->optional))
        return true;
    bool named = strncmp(error->text, name, strlen(name)) == 0 && error->text[strlen(name)] == ':';
    return named ? false : error_prefix(error, "%s", name);
}

bool import_source(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    size_t before = traces->count;
    bool good = (source->native ? native_import : import_file)(source, options, traces, error);
    for (size_t i = before; source->note && i < traces->count; i++)
        trace_add_note(traces->items[i], source->note);
    if (traces->count > before)
        traces->items[before]->health[HEALTH_EMPTY_FILES] += source->empty_files;
    return good;
}

bool import_holds_trace(const Source *source)
{
    if (source->native)
        return true;
    ImportOptions options = import_default_options();
    options.limits.events = PROBE_EVENTS;
    TraceList traces = {0};
    Error ignored;
    ImportResult result = open_and_import(source, &options, &traces, &ignored);
    ARRAY_FOR_EACH (trace, &traces)
        trace_free(*trace);
    array_free(&traces);
    return result != NOT_A_TRACE;
}
