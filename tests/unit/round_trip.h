/* Imports a trace from JSON text, and sends a trace through the Chrome export and back. */
#pragma once

#include "json_outcome.h"
#include "suites.h"

#include "export/export.h"

#include <stdlib.h>

static inline Trace *import_json(const char *text)
{
    ImportOptions options = import_default_options();
    JsonOutcome outcome = outcome_of(text, strlen(text), &options, SCAN_BEST, 0);
    ck_assert_uint_eq(outcome.traces.count, 1);
    Trace *trace = outcome.traces.items[0];
    array_free(&outcome.traces);
    return trace;
}

/* Exports a trace in the Chrome format and imports the result. It frees the original. */
static inline Trace *round_trip(Trace *trace)
{
    extern const ExportTarget chrome_target;
    char *text;
    size_t length;
    Error error;
    ExportJob job = {.streams = {open_memstream(&text, &length)}};
    void *state = memory_zeroed(1, chrome_target.state_bytes);
    trace->rank = 0;
    Model *model = model_build(trace, &(ModelOptions){0});
    model_select(model, WHOLE_RUN);
    ck_assert(chrome_target.add(state, &job, model, &error) && chrome_target.finish(state, &job, &error));
    fclose(job.streams[0]);
    Trace *imported = import_json(text);
    model_free(model);
    free(state);
    free(text);
    return imported;
}
