/* What the parts of the Chrome-format importer share while they turn one document's events into a trace. */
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
    ROLE_WAIT, /* says what a call waited for */
    ROLE_NONE
} EventRole;

/* What an event of some name and category is. */
typedef struct {
    uint32_t context; /* what beside the name it was worked out for; never 0 */
    NameId name;
    uint8_t role, producer;
    uint8_t type;             /* EventType; for a memory event, its MemorySource */
    uint8_t direction, flags; /* of a device event */
    bool is_backward_node;
} Meaning;

/* All that has been worked out about one of a batch's words, in each use. Nothing, when zeroed. */
typedef struct {
    Meaning meaning;
    uint32_t shape_detail; /* plus 1 */
    bool has_identity;
    int64_t identity;
} WordNote;

typedef struct {
    uint32_t era;
    ARRAY(WordNote) notes;
    IdMap launch_shapes;
} SlotNotes;

/* A "B" or an "E". */
typedef struct {
    int64_t time_ns;
    size_t order;
    uint32_t lane, name_hash; /* 0 if it has no name */
    uint32_t event;           /* the one that a "B" made, or NONE */
    uint32_t correlation;
    bool begins, on_device;
} RangeBoundary;

typedef struct {
    uint32_t correlation, stream, awaited; /* as in a HostDetail */
} Wait;

typedef struct {
    Trace *trace;
    Producer producer;
    bool has_event_list, has_schema_version, has_async_events;
    int64_t seen_events, base_time_ns;

    const JsonBatch *batch;
    SlotNotes slots[MOST_SCAN_SLOTS], *slot;

    Names identities; /* of processes and threads that have names for ids */
    IdMap processes, lanes, shape_details, places;
    struct {
        int64_t pid, tid;
        uint32_t index;
    } last_thread;
    ARRAY(RangeBoundary) edges;
    ARRAY(Wait) waits;

    /* Device events do not name their process. Where several make calls, the nearest in the file is it. */
    uint32_t calling_process;
    bool several_calling_processes;
    ARRAY(uint32_t) host_events_before; /* for each device event */

    ARRAY(uint32_t) backward_nodes; /* host events */
    bool marks_backward;

    /* Paddle's fine times count from a start that the file does not give, but that each event narrows. */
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

/* builder.c */
void builder_start(Builder *builder);
void builder_use_batch(Builder *builder, const JsonBatch *batch);
void builder_add_event(Builder *builder, const JsonEvent *event);
void builder_free(Builder *builder);

/* meaning.c */
Meaning meaning_of(Names *names, Word category, Word name, bool has_fine_times);

/* arguments.c: each detail is an index into the trace's, or NONE. */
uint32_t arguments_host_detail(Builder *builder, const JsonEvent *event);
uint32_t arguments_collective_detail(Builder *builder, const JsonEvent *event, NameId shape);
uint32_t arguments_launch_shape(Builder *builder, const JsonEvent *event);
uint32_t arguments_read_launch_shape(Trace *trace, const JsonBatch *batch, const JsonEvent *event);
NameId arguments_shape_name(Names *names, Word shapes);
NameId arguments_memory_place(Builder *builder, const JsonEvent *event);

/* framework.c */
void framework_note_operator(Builder *builder, const JsonEvent *event, const Meaning *meaning,
                             HostEvent *added);

/* members.c */
void members_read(Builder *builder, const JsonMember *member, const ImportLimits *limits);

/* finish.c: does what needs all events, and hands the trace over. */
Trace *builder_finish(Builder *builder);
