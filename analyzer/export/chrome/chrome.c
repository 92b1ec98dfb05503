/* Exports Chrome-format JSON: either one document with all ranks, or one document for each rank. */
#include "export/chrome/writer.h"
#include "export/export.h"

#define DAY_NS (INT64_C(86400) * 1000000000)

typedef struct {
    int64_t ranks, flows;
    int64_t base_ns, rank_base_ns;
    TimelinePids pids;
} Run;

/* Chooses the time that `ts` counts from. Viewers store times as doubles, which cannot hold an epoch time
 * to the nanosecond, and they drop events with negative times. */
static int64_t base_for(int64_t first_ns)
{
    if (first_ns < 0)
        return first_ns;
    return value_max(first_ns / DAY_NS - 1, 0) * DAY_NS;
}

static void end_fragment(JsonFragments *fragments)
{
    *array_push(&fragments->ends) = fragments->bytes.count;
}

static JsonFragments format_lanes(const TimelineLane lanes[], size_t count)
{
    JsonFragments fragments = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_text(&fragments.bytes, ",\"pid\":");
        buffer_integer(&fragments.bytes, lanes[i].pid);
        put_integer(&fragments.bytes, "tid", lanes[i].tid);
        end_fragment(&fragments);
    }
    return fragments;
}

static JsonFragments format_names(const Names *names)
{
    JsonFragments fragments = {0};
    for (NameId name = 0; name < names_limit(names); name++) {
        buffer_json_string(&fragments.bytes, names_text(names, name));
        end_fragment(&fragments);
    }
    return fragments;
}

static void free_fragments(JsonFragments *fragments)
{
    array_free(&fragments->bytes);
    array_free(&fragments->ends);
}

static void write_head(const Writer *writer, FILE *file)
{
    const Trace *trace = writer->trace;
    Buffer out = {0};
    /* HTA finds the rank by a text search, which needs the space after the colon. */
    buffer_text(&out, "{\"schemaVersion\":1,\"displayTimeUnit\":\"ms\",\"distributedInfo\":{\"rank\": ");
    buffer_integer(&out, trace->rank);
    put_integer(&out, "world_size", trace->world_size ? trace->world_size : UNKNOWN);
    buffer_text(&out, "}");
    put_integer(&out, "baseTimeNanoseconds", writer->base_ns);
    buffer_text(&out, ",\"deviceProperties\":[");
    ARRAY_FOR_EACH (device, &trace->devices) {
        buffer_text(&out, device == trace->devices.items ? "{" : ",{");
        put_integer(&out, "id", device->id);
        put_name(writer, &out, "name", device->name);
        buffer_text(&out, "}");
    }
    buffer_text(&out, "],\n\"traceEvents\":[\n");
    buffer_write(&out, file);
    array_free(&out);
}

static void write_tail(FILE *file)
{
    fputs("\n]}\n", file);
}

static bool add(void *state, const ExportJob *job, Model *model, Error *error)
{
    (void)error;
    Run *run = state;
    const Trace *trace = model->trace;
    FILE *file = job->streams[0];
    int64_t first_ns = timeline_first_time_ns(model);
    if (run->ranks == 0)
        run->base_ns = base_for(first_ns);
    /* A rank that starts before the run's base time must use another clock, so it gets its own base. */
    if (trace->stretch.is_first)
        run->rank_base_ns = first_ns < run->base_ns ? base_for(first_ns) : run->base_ns;
    Writer writer = {.model = model,
                     .trace = trace,
                     .base_ns = run->rank_base_ns,
                     .first_flow = run->flows + 1,
                     .lanes = timeline_lanes(trace, &run->pids),
                     .names = format_names(&trace->names)};
    writer.threads = format_lanes(writer.lanes.threads, trace->threads.count);
    writer.streams = format_lanes(writer.lanes.streams, trace->streams.count);

    if (run->ranks == 0 || (job->by_rank && trace->stretch.is_first))
        write_head(&writer, file);
    else
        fputs(",\n", file);
    chrome_write_records(&writer, file);
    chrome_write_events(&writer, file);
    if (job->by_rank && trace->stretch.is_last)
        write_tail(file);

    run->ranks++;
    run->flows += (int64_t)trace->device.count;
    timeline_free_lanes(&writer.lanes);
    free_fragments(&writer.names);
    free_fragments(&writer.threads);
    free_fragments(&writer.streams);
    return true;
}

static bool finish(void *state, const ExportJob *job, Error *error)
{
    (void)state, (void)error;
    if (!job->by_rank)
        write_tail(job->streams[0]);
    return true;
}

static void release(void *state)
{
    id_map_free(&((Run *)state)->pids.of_rank);
}

const ExportTarget chrome_target = {.name = "chrome",
                                    .summary = "a timeline as PyTorch writes it; for HTA, -o FOLDER/",
                                    .rank_suffix = ".json",
                                    .state_bytes = sizeof(Run),
                                    .add = add,
                                    .finish = finish,
                                    .release = release};
