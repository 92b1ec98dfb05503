#include "import/import.h"

#include "import/cycles.h"
#include "import/foreign_file.h"
#include "import/format.h"
#include "import/native/native.h"

enum {
    /* import_holds_trace() stops at this many events. An importer declines other data well before that. */
    PROBE_EVENTS = 1 << 18
};

static const char *display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static ImportResult run_importer(const Importer *importer, const ImportFile *file, TraceList *traces,
                                 Error *error)
{
    size_t before = traces->count;
    ImportResult result = importer->import(file, traces, error);
    for (size_t i = before; i < traces->count; i++)
        if (traces->items[i]->run.format == NO_NAME)
            traces->items[i]->run.format = names_add(&traces->items[i]->names, importer->name);
    /* A compressed file can end early at a place where its format shows no damage, such as the end of a line.
     */
    bool is_counted = false;
    for (size_t i = before; i < traces->count; i++)
        is_counted |= traces->items[i]->health[HEALTH_TRUNCATED_FILES] > 0;
    if (traces->count > before && !is_counted && input_cut_short(file->input))
        traces->items[before]->health[HEALTH_TRUNCATED_FILES] = 1;
    return result;
}

static ImportResult explain_unrecognized(const ImportFile *file, Error *error)
{
    if (file->head_length == 0 && input_cut_short(file->input)) {
        error_set(error, "it is cut short before any event");
        return IMPORT_FAILED;
    }
    foreign_file_explain(file, error);
    return NOT_A_TRACE;
}

static ImportResult choose_and_import(ImportFile *file, TraceList *traces, Error *error)
{
    const ImportOptions *options = file->options;
    ImporterChoice choice;
    if (!importer_choose(all_importers, file, &choice, error))
        return IMPORT_FAILED;
    if (choice.match != FORMAT_MATCH && options->read_other) {
        ImportResult result = options->read_other(options->other_context, file->input, error);
        if (result != NOT_A_TRACE)
            return result;
    }
    return choice.importer ? run_importer(choice.importer, file, traces, error)
                           : explain_unrecognized(file, error);
}

static ImportResult open_and_import(const char *path, bool optional, const ImportOptions *options,
                                    TraceList *traces, Error *error)
{
    ImportFile file = {.path = path,
                       .display_name = display_name(path),
                       .found_in_folder = optional,
                       .input = input_open(path, options, error),
                       .options = options};
    ImportResult result = file.input ? choose_and_import(&file, traces, error) : IMPORT_FAILED;
    input_close(file.input);
    return result;
}

static bool import_file(const char *path, bool optional, const ImportOptions *options, TraceList *traces,
                        Error *error)
{
    const char *name = display_name(path);
    ImportResult result = open_and_import(path, optional, options, traces, error);
    if (result == IMPORTED || (result == NOT_A_TRACE && optional))
        return true;
    bool named = strncmp(error->text, name, strlen(name)) == 0 && error->text[strlen(name)] == ':';
    return named ? false : error_prefix(error, "%s", name);
}

/* A file may hold several ranks. Each joins the trace that had its position in the files before. */
static bool import_cycles(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    ARRAY(Cycles) ranks = {0};
    bool good = true;
    for (size_t i = 0; good && i < source->paths.count; i++) {
        TraceList read = {0};
        good = import_file(source->paths.items[i], source->optional, options, &read, error);
        while (ranks.count < read.count)
            *array_push(&ranks) = (Cycles){.is_guess = !source->named_as_cycles};
        for (size_t position = 0; position < read.count; position++)
            cycles_add(&ranks.items[position], read.items[position], traces);
        array_free(&read);
    }
    ARRAY_FOR_EACH (cycles, &ranks)
        cycles_finish(cycles, traces);
    array_free(&ranks);
    return good;
}

/* An export that the first release wrote tells of empty files only in a note, which each of its ranks has. */
static void count_noted_empty_files(TraceList *traces, size_t first)
{
    for (size_t i = first; i < traces->count; i++)
        if (traces->items[i]->health[HEALTH_EMPTY_FILES] > 0)
            return;
    Trace *trace = traces->items[first];
    ARRAY_FOR_EACH (note, &trace->run.notes)
        trace->health[HEALTH_EMPTY_FILES] = value_add(
            trace->health[HEALTH_EMPTY_FILES], import_empty_files_in_note(names_text(&trace->names, *note)));
}

void import_add_left_out(const Source *source, Trace *trace)
{
    ARRAY_FOR_EACH (note, &source->notes)
        trace_add_note(trace, *note);
    int64_t *health = trace->health;
    health[HEALTH_EMPTY_FILES] = value_add(health[HEALTH_EMPTY_FILES], source->empty_files);
    health[HEALTH_UNREADABLE_FILES] = value_add(health[HEALTH_UNREADABLE_FILES], source->unreadable_files);
}

bool import_source(const Source *source, const ImportOptions *options, TraceList *traces, Error *error)
{
    size_t before = traces->count;
    bool good = source->native ? native_import(source, options, traces, error)
                : source->paths.count > 1
                    ? import_cycles(source, options, traces, error)
                    : import_file(source->paths.items[0], source->optional, options, traces, error);
    if (!source->native && traces->count > before)
        count_noted_empty_files(traces, before);
    if (traces->count > before)
        import_add_left_out(source, traces->items[before]);
    return good;
}

bool import_holds_trace(const char *path, bool found_in_folder, Error *error)
{
    ImportOptions options = import_default_options();
    options.limits.events = PROBE_EVENTS;
    TraceList traces = {0};
    ImportResult result = open_and_import(path, found_in_folder, &options, &traces, error);
    ARRAY_FOR_EACH (trace, &traces)
        trace_free(*trace);
    array_free(&traces);
    return result != NOT_A_TRACE;
}
