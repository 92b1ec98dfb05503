#include "pipeline/models.h"

#include "base/parallel.h"
#include "model/recorded_time.h"
#include "pipeline/captures.h"
#include "pipeline/progress.h"
#include "pipeline/stretches.h"

#include <stdlib.h>

/* A batch has more sources than cores, so that small and large ones even out. A large source is a batch by
 * itself, and its importer uses all the cores. */
enum {
    SOURCES_PER_CORE = 2,
    BATCH_BYTES_PER_CORE = 64 << 20
};

typedef struct {
    const Source *source;
    const ModelVisitor *visitor;
    TraceList traces;
    void *other;
    Error error;
    bool failed;
} SourceRead;

/* Either a trace that is still to be analyzed, or a result that came from a summary. */
typedef struct {
    Trace *trace;
    void *result;
} Item;

typedef struct {
    ReadOptions options;
    GraphCaptures captures;
    const ModelVisitor *visitor;
    Positions *positions;
    size_t source_count; /* of all batches */
    ARRAY(SourceRead) readings;
    ARRAY(Item) items;
} Batch;

static ImportResult read_other(void *context, Input *input, Error *error)
{
    SourceRead *reading = context;
    return reading->visitor->read_other(reading->visitor->context, input, &reading->other, error);
}

static void read_source(void *context, size_t index)
{
    Batch *batch = context;
    SourceRead *reading = &batch->readings.items[index];
    ImportOptions options = batch->options.import;
    options.read_other = batch->visitor->read_other ? read_other : NULL;
    options.other_context = reading;
    reading->failed = !import_source(reading->source, &options, &reading->traces, &reading->error);
}

static void analyze_item(void *context, size_t index)
{
    Batch *batch = context;
    Item *item = &batch->items.items[index];
    if (!item->trace)
        return;
    if (batch->captures.list.count > 0)
        graph_captures_apply(&batch->captures, item->trace);
    if (batch->options.has_time)
        item->trace->stretch.wanted = read_options_time(&batch->options, trace_recorded_extent(item->trace));
    Model *model = model_build(item->trace, &batch->options.model);
    model->is_only_rank = batch->source_count == 1 && batch->items.count == 1;
    item->result = batch->visitor->analyze(batch->visitor->context, model);
    model_free(model);
}

Range read_options_time(const ReadOptions *options, Range extent)
{
    if (!options->has_time)
        return ALL_TIME;
    int64_t times_ns[] = {options->time.start_ns, options->time.end_ns};
    for (size_t i = 0; i < COUNT_OF(times_ns); i++)
        times_ns[i] =
            value_max(value_min(value_add(times_ns[i] < 0 ? extent.end_ns : extent.start_ns, times_ns[i]),
                                TIME_LIMIT_NS),
                      -TIME_LIMIT_NS);
    return (Range){options->time.start_ns == 0 ? -TIME_LIMIT_NS : times_ns[0], times_ns[1]};
}

int64_t positions_add(Positions *positions, int64_t rank)
{
    int64_t position = positions->traces;
    positions->traces = value_add(positions->traces, 1);
    positions->unranked_traces = value_add(positions->unranked_traces, rank == UNKNOWN);
    return rank == UNKNOWN ? position : rank;
}

/* Adds a source's traces, or its summary, to the batch's items. */
static void queue_items(Batch *batch, SourceRead *reading)
{
    const ModelVisitor *visitor = batch->visitor;
    ARRAY_FOR_EACH (trace, &reading->traces) {
        (*trace)->rank = positions_add(batch->positions, (*trace)->rank);
        *array_push(&batch->items) = (Item){.trace = *trace};
    }
    array_free(&reading->traces);
    if (!reading->other)
        return;
    *array_push(&batch->items) = (Item){.result = reading->other};
    if (!visitor->place_other(visitor->context, reading->other, batch->positions, &reading->error))
        reading->failed = !error_prefix(&reading->error, "%s", reading->source->paths.items[0]);
}

static bool run_batch(Batch *batch, Error *error)
{
    parallel_for(batch->readings.count, read_source, batch);
    bool ok = true;
    batch->items.count = 0;
    ARRAY_FOR_EACH (reading, &batch->readings) {
        queue_items(batch, reading);
        if (ok && reading->failed)
            *error = reading->error;
        ok &= !reading->failed;
    }
    if (ok)
        parallel_for(batch->items.count, analyze_item, batch);
    ARRAY_FOR_EACH (item, &batch->items) {
        if (ok)
            batch->visitor->merge(batch->visitor->context, item->result);
        else if (item->trace)
            trace_free(item->trace);
        else
            batch->visitor->discard_other(item->result);
    }
    return ok;
}

static bool is_long(const Batch *batch, const Source *source)
{
    StepRange steps = batch->visitor->steps;
    return source_is_long(source, batch->options.has_time || steps.first != WHOLE_RUN.first ||
                                      steps.last != WHOLE_RUN.last);
}

static bool run_long_source(Batch *batch, const Source *source, Error *error)
{
    LongRank rank;
    bool ok = long_rank_open(&rank, source, &batch->options.import, error);
    if (ok) {
        StretchJob job = {&rank,
                          source,
                          &batch->options,
                          &batch->captures,
                          batch->visitor,
                          positions_add(batch->positions, rank.rank),
                          read_options_time(&batch->options, rank.extent),
                          batch->source_count == 1};
        ok = stretches_visit(&job, error);
    }
    long_rank_free(&rank);
    return ok;
}

/* Stops before a long source. */
static size_t fill_batch(Batch *batch, const Source sources[], size_t count, size_t next)
{
    size_t cores = parallel_cores();
    size_t bytes = 0;
    batch->readings.count = 0;
    for (; next < count && batch->readings.count < cores * SOURCES_PER_CORE; next++) {
        bytes += sources[next].file_bytes;
        if ((batch->readings.count > 0 && bytes > cores * BATCH_BYTES_PER_CORE) ||
            is_long(batch, &sources[next]))
            break;
        *array_push(&batch->readings) = (SourceRead){.source = &sources[next], .visitor = batch->visitor};
    }
    return next;
}

bool models_visit_sources(const Source sources[], size_t count, const ReadOptions *options,
                          const ModelVisitor *visitor, Positions *positions, Error *error)
{
    int64_t total_bytes = 0;
    for (size_t i = 0; i < count; i++)
        total_bytes += sources[i].file_bytes;
    Progress progress;
    progress_begin(&progress, "reading", total_bytes);

    Batch batch = {.options = *options, .visitor = visitor, .positions = positions, .source_count = count};
    batch.options.import.progress = progress_advance;
    batch.options.import.progress_context = &progress;
    bool ok = captures_read(options->capture_paths.items, options->capture_paths.count, &options->import,
                            &batch.captures, error);
    for (size_t next = 0; ok && next < count;) {
        next = fill_batch(&batch, sources, count, next);
        ok = batch.readings.count > 0 ? run_batch(&batch, error)
                                      : run_long_source(&batch, &sources[next++], error);
    }
    progress_end(&progress);
    graph_captures_free(&batch.captures);
    array_free(&batch.readings);
    array_free(&batch.items);
    return ok;
}

bool models_visit(char *const paths[], size_t path_count, const ReadOptions *options,
                  const ModelVisitor *visitor, Error *error)
{
    SourceList sources = {0};
    Positions positions = {0};
    bool ok = import_find_sources(paths, path_count, &sources, error) &&
              models_visit_sources(sources.items, sources.count, options, visitor, &positions, error);
    import_free_sources(&sources);
    return ok && (positions.traces > 0 || error_set(error, "%s: holds no trace", paths[0]));
}
