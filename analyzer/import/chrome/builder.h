/* The state that the parts of the Chrome-format importer share while they turn one document into a trace.
 *
 * The scanner interns each string of the file as a "word", with a small id. Events repeat a few words many
 * times, so whatever is derived from a word is cached by that id. The scanner has several slots that work
 * in parallel, and each slot has its own ids, so each has its own cache. */
#pragma once

#include "import/chrome/lane_names.h"
#include "import/json/scanner.h"
#include "import/pytorch_names.h"

enum {
    MOST_RANKS_IN_A_FILE = 1 << 16
};

typedef enum {
    PRODUCER_OTHER,
    PRODUCER_PYTORCH,
    PRODUCER_PADDLE
} Producer;

typedef enum {
    ROLE_HOST,
    ROLE_DEVICE,
    ROLE_MEMORY,
    ROLE_OUT_OF_MEMORY,
    ROLE_WAIT,  /* Kineto's "cuda_sync", which says what a call waited for */
    ROLE_CYCLE, /* Kineto's event that spans one profiler cycle */
    ROLE_NONE
} EventRole;

/* How events with a certain name and category are imported. */
typedef struct {
    /* The cache key besides the name: the category, and whether the event has fine times. It is never 0. */
    uint32_t context;
    NameId name;
    uint32_t plain_category; /* for a plain event (see lanes.h), its id in Builder.categories + 1; or 0 */
    uint8_t role, producer;
    uint8_t type;             /* EventType; for a memory event, its MemorySource */
    uint8_t direction, flags; /* of a device event */
    bool is_backward_node, communicates, needs_values;
} ChromeEventKind;

/* What has been derived from one word: as an event's name, as a list of inputs, as a kept text, as a launch's
 * kernel, and as a pid or tid. A zeroed WordCache holds nothing. */
typedef struct {
    ChromeEventKind kind;
    NameId inputs;          /* in the trace's names, or NO_NAME */
    NameId text;            /* in Builder.texts, or NO_NAME */
    uint32_t kernel_detail; /* 1 + the detail of the launches that name this kernel, or 0 */
    bool has_identity;
    int64_t identity;
} WordCache;

typedef struct {
    uint32_t era;
    ARRAY(WordCache) words;
    IdMap launch_shapes;
} SlotCache;

/* An event of phase "B" or "E", which begins or ends a range. */
typedef struct {
    int64_t time_ns;
    size_t order;

    /* A track is a pair of pid and tid. The hash is 0 if the event has no name. */
    uint32_t track, name_hash;
    uint32_t event; /* the host or device event that a "B" added, or NONE */
    uint32_t correlation;
    bool begins, on_device;
} RangeBoundary;

typedef struct {
    uint32_t correlation, stream, awaited;     /* as in a HostDetail */
    uint32_t file_process, host_events_before; /* as for a device event */
    int32_t device;
    uint32_t process; /* of the call, or NONE if any process may have made it */
} KinetoWait;

/* One end of a flow. */
typedef struct {
    int64_t id, pid, tid, time_ns;
    bool starts;
} FlowPoint;

/* The asynchronous events of one category in one process. */
typedef struct {
    int64_t pid, count;
    NameId category; /* in Builder.categories */
} AsyncGroup;

/* Numbers pids in the order in which they appear. */
typedef struct {
    IdMap index;
    ARRAY(int64_t) pids;
} Pids;

typedef struct {
    Trace *trace;
    Producer producer;
    bool has_event_list, has_schema_version;
    int64_t seen_events, base_time_ns;

    const JsonBatch *batch;
    SlotCache slots[MOST_SCAN_SLOTS], *slot;

    Names identities;                                  /* the pids and tids that are strings */
    Pids processes, device_processes, named_processes; /* those of host events, device events and metadata */
    IdMap tracks, shape_details, places;
    struct {
        int64_t pid, tid;
        uint32_t index;
    } last_thread, last_device;
    ARRAY(RangeBoundary) boundaries;
    ARRAY(KinetoWait) waits;
    RangeSet cycles; /* of all processes; in the order of the file until the document ends */

    /* Device events do not name their process. Until the document ends, the process of a stream is an index
     * into `device_processes`. Those streams then move to `file_streams`, and the trace gets its real ones.
     */
    ARRAY(Stream) file_streams;
    uint32_t calling_process;           /* the first that makes a call, or NONE */
    ARRAY(uint32_t) host_events_before; /* for each device event, how many host events precede it */

    /* For plain events; see lanes.h. The names of processes and threads are ids in `texts`. */
    bool has_plain_events;
    Names categories, texts;
    IdMap process_names, thread_names;
    ARRAY(int64_t) kept_arguments;
    ARRAY(FlowPoint) flows;
    ARRAY(AsyncGroup) async_groups;
    IdMap async_index;
    bool has_stale_threads; /* Some threads have lost their events, or have become the same thread. */
    bool is_one_process;    /* The pids are only groups of lanes. */
    bool has_too_many_ranks;
    bool lacks_device_times; /* Too much device work could not be read. */

    ARRAY(uint32_t) backward_nodes; /* indexes of host events */
    bool marks_backward;

    /* Besides "ts" in whole microseconds, Paddle writes fine times, with nanoseconds. They count from an
     * origin that the file does not state. The first event gives the origin to within a microsecond, and
     * later events narrow down the remaining shift. */
    int64_t fine_origin_ns, fine_shift_ns;
} Builder;

typedef struct {
    const char *text;
    size_t length;
} Word;

static inline Word word_in(const Names *words, const JsonEvent *event, Field field)
{
    NameId word = json_word(event, field);
    return (Word){names_text(words, word), names_length(words, word)};
}

static inline Word builder_word(const Builder *builder, const JsonEvent *event, Field field)
{
    return word_in(&builder->batch->words, event, field);
}

static inline int32_t small_or_unknown(int64_t value)
{
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

static inline uint32_t pids_index(Pids *pids, int64_t pid)
{
    uint32_t *index = id_map_at(&pids->index, pid, 0);
    if (*index == NONE) {
        *index = pids->pids.count;
        *array_push(&pids->pids) = pid;
    }
    return *index;
}

/* Reduces an id to 32 bits. The result 0 means that there is no id. */
static inline uint32_t correlation_of(const JsonEvent *event, Field field)
{
    int64_t id = json_get(event, field, 0);
    if (id <= UINT32_MAX)
        return id > 0 ? (uint32_t)id : 0;
    return (uint32_t)((uint64_t)id % (UINT32_MAX - 4)) + 1; /* The divisor is prime, so all bits count. */
}

/* Only calls have correlation ids while a document is read. To take no more memory, a plain event holds its
 * ChromeEventKind.plain_category in that field. */
static inline bool is_plain(const HostEvent *event)
{
    return event->type != EVENT_RUNTIME && event->correlation != 0;
}

/* Clears that field. Returns the id in Builder.categories, or NONE if the event is not plain. */
static inline uint32_t take_plain_category(HostEvent *event)
{
    uint32_t category = is_plain(event) ? event->correlation - 1 : NONE;
    event->correlation = category == NONE ? event->correlation : 0;
    return category;
}

/* Returns the trace's stream for one of `file_streams`, in the given process. */
static inline uint32_t builder_stream_in(const Builder *builder, uint32_t file_stream, uint32_t process)
{
    Stream stream = builder->file_streams.items[file_stream];
    return trace_stream(builder->trace, process, stream.device, stream.id);
}

/* builder.c */
void builder_start(Builder *builder);
void builder_use_batch(Builder *builder, const JsonBatch *batch);
void builder_add_event(Builder *builder, const JsonEvent *event);
void builder_add_metadata(Builder *builder, const JsonEvent *event);
void builder_free(Builder *builder);

/* plain_events.c */
void plain_events_keep(Builder *builder, const JsonEvent *event, uint32_t host_event);
void plain_events_name_lane(Builder *builder, const JsonEvent *event, int64_t pid, int64_t tid);

/* Each of these texts is "" if the file does not state it. A pid or tid that is a string is its own name. */
const char *builder_identity_text(const Builder *builder, int64_t identity);
const char *builder_process_name(const Builder *builder, int64_t pid);
const char *builder_process_label(const Builder *builder, int64_t pid);
const char *builder_thread_name(const Builder *builder, const Thread *thread);
RankLabel builder_rank_label(const Builder *builder, int64_t pid);

/* event_kinds.c */
ChromeEventKind classify_event(Names *names, Word category, Word name, bool has_fine_times);

/* arguments.c. Details and launch shapes are returned as indexes into the trace's tables, or NONE. */
uint32_t arguments_kernel_detail(Builder *builder, const JsonEvent *event);
uint32_t arguments_host_detail(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind);
uint32_t arguments_launch_shape(Builder *builder, const JsonEvent *event);
uint32_t arguments_read_launch_shape(Trace *trace, const Names *words, const JsonEvent *event);
NameId arguments_shape_name(Names *names, Word shapes);
void arguments_copy_kind(const Builder *builder, const JsonEvent *event, DeviceEvent *copy);
NameId arguments_memory_place(Builder *builder, const JsonEvent *event);

/* collectives.c */
uint32_t arguments_collective_detail(Builder *builder, const JsonEvent *event, NameId shape);

/* metadata.c */
void metadata_read(Builder *builder, const JsonMember *member, const ImportLimits *limits);

/* pauses.c */

/* Turns ranges that are in any order, and may overlap, into a set. */
void unite_ranges(RangeSet *ranges);

/* Gives each of the document's traces a pause between each two of its cycles. */
void pauses_find(RangeSet *cycles, Trace *const traces[], size_t count);

/* finish.c. Does the work that needs all events, and appends a trace for each rank. */
void builder_finish(Builder *builder, TraceList *traces);
