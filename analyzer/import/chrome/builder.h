/* The state that the parts of the Chrome-format importer share while they turn one document into a trace.
 *
 * The scanner interns each string of the file as a "word", with a small id. Events repeat a few words many
 * times, so whatever is derived from a word is cached by that id. The scanner has several slots that work
 * in parallel, and each slot has its own ids, so each has its own cache. */
#pragma once

#include "import/json/scanner.h"
#include "import/pytorch_names.h"

typedef enum {
    PRODUCER_OTHER,
    PRODUCER_PYTORCH,
    PRODUCER_PADDLE
} Producer;

typedef enum {
    ROLE_HOST,
    ROLE_DEVICE,
    ROLE_MEMORY,
    ROLE_WAIT, /* Kineto's "cuda_sync", which says what a call waited for */
    ROLE_NONE
} EventRole;

/* How events with a certain name and category are imported. */
typedef struct {
    /* The cache key besides the name: the category, and whether the event has fine times. It is never 0. */
    uint32_t context;
    NameId name;
    uint8_t role, producer;
    uint8_t type;             /* EventType; for a memory event, its MemorySource */
    uint8_t direction, flags; /* of a device event */
    bool is_backward_node, communicates;
} ChromeEventKind;

/* What has been derived from one word: as an event's name, as input shapes, and as a pid or tid. A zeroed
 * WordCache holds nothing. */
typedef struct {
    ChromeEventKind kind;
    uint32_t shape_detail; /* the detail's index + 1, or 0 */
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
    uint32_t correlation, stream, awaited; /* as in a HostDetail */
} KinetoWait;

typedef struct {
    Trace *trace;
    Producer producer;
    bool has_event_list, has_schema_version, has_async_events;
    int64_t seen_events, base_time_ns;

    const JsonBatch *batch;
    SlotCache slots[MOST_SCAN_SLOTS], *slot;

    Names identities; /* the pids and tids that are strings */
    IdMap processes, tracks, shape_details, places;
    struct {
        int64_t pid, tid;
        uint32_t index;
    } last_thread;
    ARRAY(RangeBoundary) boundaries;
    ARRAY(KinetoWait) waits;

    /* Device events do not name their process. If several processes make CUDA calls, a device event
     * belongs to the call with its correlation id that is nearest in the file. */
    uint32_t calling_process;
    bool several_calling_processes;
    ARRAY(uint32_t) host_events_before; /* for each device event, how many host events precede it */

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

static inline Word batch_word(const JsonBatch *batch, const JsonEvent *event, Field field)
{
    NameId word = json_word(event, field);
    return (Word){names_text(&batch->words, word), names_length(&batch->words, word)};
}

static inline Word builder_word(const Builder *builder, const JsonEvent *event, Field field)
{
    return batch_word(builder->batch, event, field);
}

static inline int32_t small_or_unknown(int64_t value)
{
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

/* builder.c */
void builder_start(Builder *builder);
void builder_use_batch(Builder *builder, const JsonBatch *batch);
void builder_add_event(Builder *builder, const JsonEvent *event);
void builder_free(Builder *builder);

/* event_kinds.c */
ChromeEventKind classify_event(Names *names, Word category, Word name, bool has_fine_times);

/* arguments.c. Details and launch shapes are returned as indexes into the trace's tables, or NONE. */
uint32_t arguments_host_detail(Builder *builder, const JsonEvent *event);
uint32_t arguments_launch_shape(Builder *builder, const JsonEvent *event);
uint32_t arguments_read_launch_shape(Trace *trace, const JsonBatch *batch, const JsonEvent *event);
NameId arguments_shape_name(Names *names, Word shapes);
NameId arguments_memory_place(Builder *builder, const JsonEvent *event);

/* collectives.c */
uint32_t arguments_collective_detail(Builder *builder, const JsonEvent *event, NameId shape);

/* operator_details.c */
void operator_details_add(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind,
                          HostEvent *added);

/* metadata.c */
void metadata_read(Builder *builder, const JsonMember *member, const ImportLimits *limits);

/* finish.c. Does the work that needs all events, and returns the trace, which the caller then owns. */
Trace *builder_finish(Builder *builder);
