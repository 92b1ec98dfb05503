/* Code that the fuzz targets share. A target is one file, fuzz_NAME.c. A line "Seeds: FOLDER..." in its
 * first comment names the folders with its seed inputs. */
#pragma once

#include "base/text.h"
#include "compare/measures.h"
#include "import/format.h"
#include "import/import.h"
#include "pipeline/tables.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The limits are low, so that a slow run or a large allocation always means a bug. */
static inline ImportOptions fuzz_import_options(void)
{
    ImportOptions options = import_default_options();
    options.limits.nesting = 100;
    options.limits.events = 20000;
    options.limits.unpacked_bytes = 256 << 10;
    return options;
}

/* Adds the traces of the input, as a file with this path, if the importer recognizes it. */
static inline void fuzz_import(const Importer *importer, const char *path, const uint8_t *data, size_t size,
                               TraceList *traces)
{
    ImportOptions options = fuzz_import_options();
    Error error;
    ImportFile file = {
        .path = path, .input = input_open_memory(data, size, &options, &error), .options = &options};
    if (file.input) {
        file.head_length = input_peek(file.input, &file.head);
        if (importer->recognize(&file) != FORMAT_NO_MATCH)
            importer->import(&file, traces, &error);
    }
    input_close(file.input);
}

static inline void fuzz_require(bool condition)
{
    if (!condition)
        abort();
}

static inline void fuzz_require_interval(int64_t start_ns, int64_t end_ns)
{
    fuzz_require(-TIME_LIMIT_NS < start_ns && start_ns <= end_ns && end_ns < TIME_LIMIT_NS);
}

/* Checks what model/events.h promises to the analyses, and that every name is valid UTF-8. */
static inline void fuzz_require_valid(const Trace *trace)
{
    ARRAY_FOR_EACH (event, &trace->host)
        fuzz_require_interval(event->start_ns, event->end_ns);
    ARRAY_FOR_EACH (event, &trace->device)
        fuzz_require_interval(event->start_ns, event->end_ns);
    ARRAY_FOR_EACH (event, &trace->memory)
        fuzz_require_interval(event->time_ns, event->time_ns);
    for (NameId name = 0; name < names_limit(&trace->names); name++)
        for (const char *at = names_text(&trace->names, name); *at;)
            fuzz_require(text_next(&at) != TEXT_INVALID);
}

/* Runs every view on the traces, measures them as a gate does, and frees them. Whatever an importer returns
 * must be safe to analyze. */
static inline void fuzz_analyze(TraceList *traces)
{
    TableRequest request = {.steps = WHOLE_RUN};
    for (int view = 0; view < VIEW_COUNT; view++)
        request.views[view] = !view_get(view)->only_measured;
    Tables whole = {0};
    for (size_t i = 0; i < traces->count; i++) {
        if (traces->items[i]->rank == UNKNOWN)
            traces->items[i]->rank = (int64_t)i;
        Model *model = model_build(traces->items[i], &(ModelOptions){0});
        Tables part = tables_collect(model, &request);
        Table *breakdown;
        table_free(measures_collect(model, DEFAULT_LONG_WARMUP_STEPS, &breakdown));
        table_free(breakdown);
        model_free(model);
        tables_merge(whole.of, part.of);
    }
    if (traces->count > 0)
        tables_derive(&whole);
    tables_free(&whole);
    array_free(traces);
}
