#include "pipeline/models.h"

#include "base/parallel.h"
#include "pipeline/progress.h"

#include <stdlib.h>

/* Several sources a core even out their sizes; large ones go alone, and use the cores within. */
enum {
    SOURCES_PER_CORE = 2,
    BATCH_BYTES_PER_CORE = 64 << 20
};

typedef struct {
    const Source *source;
    TraceList traces;
    Error error;
    bool failed;
} Reading;

typedef struct {
    ReadOptions options;
    const ModelVisitor *visitor;
    ARRAY(Reading) readings;
    TraceList traces;
    void **results;
    int64_t traces_seen;
} Batch;

static void read_source(void *context, size_t index)
{
    Batch *batch = context;
    Reading *reading = &batch->readings.items[index];
    reading->failed =
        !import_source(reading->source, &batch->options.import, &reading->traces, &reading->error);
}

static void analyze_trace(void *context, size_t index)
{
    Batch *batch = context;
    Model *model = model_build(batch->traces.items[index], &batch->options.model);
    batch->results[index] = batch->visitor->analyze(batch->visitor->context, model);
    model_free(model);
}

static bool gather_traces(Batch *batch, Error *error)
{
    bool ok = true;
    batch->traces.count = 0;
    ARRAY_FOR_EACH (reading, &batch->readings) {
        if (ok && reading->failed) {
            *error = reading->error;
            ok = false;
        }
        ARRAY_FOR_EACH (trace, &reading->traces) {
            if ((*trace)->rank == UNKNOWN)
                (*trace)->rank = batch->traces_seen;
            batch->traces_seen++;
            *array_push(&batch->traces) = *trace;
        }
        array_free(&reading->traces);
    }
    return ok;
}

static bool run_batch(Batch *batch, Error *error)
{
    parallel_for(batch->readings.count, read_source, batch);
    if (!gather_traces(batch, error)) {
        ARRAY_FOR_EACH (trace, &batch->traces)
            trace_free(*trace);
        return false;
    }
    batch->results = memory_new(batch->traces.count, sizeof *batch->results);
    parallel_for(batch->traces.count, analyze_trace, batch);
    for (size_t i = 0; i < batch->traces.count; i++)
        batch->visitor->merge(batch->visitor->context, batch->results[i]);
    free(batch->results);
    return true;
}

static size_t fill_batch(Batch *batch, const SourceList *sources, size_t next)
{
    size_t cores = parallel_cores();
    size_t bytes = 0;
    batch->readings.count = 0;
    for (; next < sources->count && batch->readings.count < cores * SOURCES_PER_CORE; next++) {
        bytes += sources->items[next].file_bytes;
        if (batch->readings.count > 0 && bytes > cores * BATCH_BYTES_PER_CORE)
            break;
        *array_push(&batch->readings) = (Reading){.source = &sources->items[next]};
    }
    return next;
}

bool models_visit(char *const paths[], size_t path_count, const ReadOptions *options,
                  const ModelVisitor *visitor, Error *error)
{
    SourceList sources = {0};
    bool ok = import_find_sources(paths, path_count, &sources, error);
    int64_t total_bytes = 0;
    ARRAY_FOR_EACH (source, &sources)
        total_bytes += source->file_bytes;
    Progress progress;
    progress_begin(&progress, "reading", total_bytes);

    Batch batch = {.options = *options, .visitor = visitor};
    batch.options.import.progress = progress_advance;
    batch.options.import.progress_context = &progress;
    for (size_t next = 0; ok && next < sources.count;) {
        next = fill_batch(&batch, &sources, next);
        ok = run_batch(&batch, error);
    }
    progress_end(&progress);
    if (ok && batch.traces_seen == 0)
        ok = error_set(error, "%s: holds no trace", paths[0]);
    array_free(&batch.readings);
    array_free(&batch.traces);
    import_free_sources(&sources);
    return ok;
}
