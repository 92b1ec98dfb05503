/* Hands a document that XLA's profiler wrote to import/xla/, which reads the same events from xplane.pb. A
 * process is a plane, and a thread is a line. A file of several hosts has the name of the host before that of
 * each plane, as in "node1 /device:GPU:0", and each host is a rank. */
#include "import/chrome/lanes.h"
#include "import/xla/xla.h"

#include <stdlib.h>

enum {
    MOST_EVENTS_THAT_XLA_WRITES = 1000000
};

static const uint64_t STAT_FIELDS = FIELD_BIT(LAUNCH_ID) | FIELD_RUN(STEP, XLA_SOURCE);
static const XlaStat STATS[FIELD_COUNT] = {
    [FIELD_LAUNCH_ID] = XLA_STAT_CORRELATION,
    [FIELD_STEP] = XLA_STAT_STEP,
    [FIELD_HLO_OP] = XLA_STAT_HLO_OP,
    [FIELD_TF_OP] = XLA_STAT_TF_OP,
    [FIELD_LONG_NAME] = XLA_STAT_LONG_NAME,
    [FIELD_KERNEL_DETAILS] = XLA_STAT_KERNEL_DETAILS,
    [FIELD_MEMCPY_DETAILS] = XLA_STAT_MEMCPY_DETAILS,
    [FIELD_MEMSET_DETAILS] = XLA_STAT_MEMSET_DETAILS,
    [FIELD_XLA_SOURCE] = XLA_STAT_SOURCE,
};

typedef struct {
    Trace *trace;
    XlaBuilder *builder;
} XlaHost;

typedef struct {
    uint32_t host; /* an index into XlaFeeder.hosts + 1, or 0 */
    XlaWord word;
} KnownWord;

typedef struct {
    XlaLine line;
    uint32_t host;
} FedLine;

typedef struct {
    Builder *builder;
    ARRAY(XlaHost) hosts;
    FedLine *lines;           /* parallel to Trace.threads */
    KnownWord *names, *texts; /* for each name of the trace, and each text of the builder */
} XlaFeeder;

static const char *name_of(const Builder *builder, size_t process)
{
    return builder_process_name(builder, builder->processes.pids.items[process]);
}

/* TensorFlow 1 has names such as "/device:GPU:0/stream:all Compute". */
bool xla_events_are_found(const Builder *builder)
{
    if (!builder->has_plain_events || builder->producer != PRODUCER_OTHER)
        return false;
    bool has_plane = false;
    for (size_t i = 0; i < builder->processes.pids.count; i++) {
        const char *name = name_of(builder, i);
        if (strstr(name, " Compute") || strstr(name, "/stream"))
            return false;
        has_plane |= xla_plane(name).kind != XLA_PLANE_OTHER;
    }
    return has_plane;
}

/* A process that is not named as a plane was added by another tool, and is taken as the host's. */
static XlaPlane plane_of(const char *name)
{
    XlaPlane plane = xla_plane(name);
    return plane.kind == XLA_PLANE_OTHER && *name != '/' ? (XlaPlane){.kind = XLA_PLANE_HOST} : plane;
}

static bool has_several_hosts(const Builder *builder)
{
    size_t count = 0;
    for (size_t i = 0; i < builder->processes.pids.count; i++)
        count += strstr(name_of(builder, i), "/host:CPU") != NULL;
    return count > 1;
}

static uint32_t host_of(XlaFeeder *feeder, IdMap *index, size_t process, bool several)
{
    Builder *builder = feeder->builder;
    const char *name = name_of(builder, process), *plane = strchr(name, '/');
    RankLabel label = builder_rank_label(builder, builder->processes.pids.items[process]);
    NameId machine = several && plane ? names_intern(&builder->identities, name, plane - name) : NO_NAME;
    uint32_t *host = id_map_at(index, machine, several ? label.key : 0);
    if (*host != NONE)
        return *host;
    builder->has_too_many_ranks = feeder->hosts.count == MOST_RANKS_IN_A_FILE;
    if (builder->has_too_many_ranks)
        return *host = 0;
    Trace *trace = trace_new();
    trace->rank = label.is_explicit ? label.number : several ? UNKNOWN : builder->trace->rank;
    trace->world_size = builder->trace->world_size;
    *array_push(&feeder->hosts) = (XlaHost){trace, xla_builder_new(trace)};
    return *host = feeder->hosts.count - 1;
}

static void open_lines(XlaFeeder *feeder)
{
    const Builder *builder = feeder->builder;
    bool several = has_several_hosts(builder);
    IdMap index = {0};
    for (size_t i = 0; i < builder->trace->threads.count; i++) {
        const Thread *thread = &builder->trace->threads.items[i];
        feeder->lines[i].host = host_of(feeder, &index, thread->process, several);
        feeder->lines[i].line = xla_line(plane_of(name_of(builder, thread->process)),
                                         builder_thread_name(builder, thread), thread->id);
    }
    id_map_free(&index);
}

static XlaWord word_of(const XlaFeeder *feeder, uint32_t host, KnownWord *cache, const Names *names,
                       NameId name)
{
    if (cache[name].host != host + 1)
        cache[name] = (KnownWord){host + 1, xla_word(feeder->hosts.items[host].builder,
                                                     names_text(names, name), names_length(names, name))};
    return cache[name].word;
}

static void feed_stats(const XlaFeeder *feeder, uint32_t host, const int64_t *record, XlaEvent *fed)
{
    const int64_t *value = record + RECORD_VALUES;
    for (uint64_t fields = record[RECORD_FIELDS]; fields; fields &= fields - 1, value++) {
        Field field = __builtin_ctzll(fields);
        if (!(STAT_FIELDS >> field & 1) || *value < 0)
            continue;
        if (STATS[field] >= XLA_FIRST_NUMBER_STAT)
            xla_set_number(fed, STATS[field], *value);
        else
            xla_set_word(feeder->hosts.items[host].builder, fed, STATS[field],
                         word_of(feeder, host, feeder->texts, &feeder->builder->texts, *value));
    }
}

/* The records of arguments are in the order of their events. */
static void feed_events(const XlaFeeder *feeder)
{
    const Builder *builder = feeder->builder;
    const int64_t *kept = builder->kept_arguments.items;
    XlaEvent fed = {0};
    for (size_t i = 0, at = 0; i < builder->trace->host.count; i++) {
        const HostEvent *event = &builder->trace->host.items[i];
        FedLine *line = &feeder->lines[event->thread];
        fed.start_ns = event->start_ns;
        fed.end_ns = event->end_ns;
        fed.name = word_of(feeder, line->host, feeder->names, &builder->trace->names, event->name);
        fed.present = 0;
        if (at < builder->kept_arguments.count && kept[at + RECORD_EVENT] == (int64_t)i) {
            feed_stats(feeder, line->host, kept + at, &fed);
            at += record_length(kept + at);
        }
        xla_add_event(feeder->hosts.items[line->host].builder, &line->line, &fed);
    }
}

static void carry_problems(const Trace *document, Trace *first)
{
    first->health[HEALTH_SKIPPED_EVENTS] += document->health[HEALTH_SKIPPED_EVENTS];
    if (document->host.count != MOST_EVENTS_THAT_XLA_WRITES)
        return;
    first->health[HEALTH_LOSS_WARNINGS]++;
    trace_add_note(first,
                   "XLA writes only the first million events as JSON, and this file has that many. The "
                   "xplane.pb file beside it has them all.");
}

void xla_events_convert(Builder *builder, TraceList *traces)
{
    const Trace *document = builder->trace;
    XlaFeeder feeder = {.builder = builder,
                        .lines = memory_new(document->threads.count, sizeof(FedLine)),
                        .names = memory_zeroed(names_limit(&document->names), sizeof(KnownWord)),
                        .texts = memory_zeroed(names_limit(&builder->texts), sizeof(KnownWord))};
    open_lines(&feeder);
    feed_events(&feeder);
    carry_problems(document, feeder.hosts.items[0].trace);
    ARRAY_FOR_EACH (host, &feeder.hosts) {
        xla_builder_finish(host->builder);
        *array_push(traces) = host->trace;
    }
    array_free(&feeder.hosts);
    free(feeder.lines);
    free(feeder.names);
    free(feeder.texts);
}
