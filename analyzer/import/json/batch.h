/* A batch is the scanner's output for one chunk of a Chrome-format file. Its events consist of numbers and
 * interned strings ("words"), still spelled as the profiler wrote them. Only the fields listed here are
 * read; all others are skipped. */
#pragma once

#include "import/json/cursor.h"

typedef enum {
    AS_TIME, /* microseconds in the file, nanoseconds in the batch */
    AS_INTEGER,
    AS_WORD,     /* an id in JsonBatch.words; an array is interned as its text */
    AS_IDENTITY, /* a pid or tid, which is an integer or a word; see json_identity_word() */
    AS_LETTER    /* a string of one character */
} FieldForm;

/* X(constant, form, key, alternative key). Fields that occur in the same events are listed next to each
 * other, so that an event touches few cache lines. To read one more argument, add a row. */
#define EVENT_FIELDS(X)                                                                                      \
    X(PHASE, AS_LETTER, "ph", NULL)                                                                          \
    X(CATEGORY, AS_WORD, "cat", NULL)                                                                        \
    X(NAME, AS_WORD, "name", NULL)                                                                           \
    X(PID, AS_IDENTITY, "pid", NULL)                                                                         \
    X(TID, AS_IDENTITY, "tid", NULL)                                                                         \
    X(TS, AS_TIME, "ts", NULL)                                                                               \
    X(DUR, AS_TIME, "dur", NULL)                                                                             \
    X(ID, AS_IDENTITY, "id", NULL)

#define ARGUMENT_FIELDS(X)                                                                                   \
    X(CORRELATION, AS_INTEGER, "correlation", "correlation id")                                              \
    X(DEVICE, AS_INTEGER, "device", "Device Id")                                                             \
    X(STREAM, AS_INTEGER, "stream", NULL)                                                                    \
    X(BYTES, AS_INTEGER, "bytes", "Bytes")                                                                   \
    X(GRID, AS_WORD, "grid", NULL)                                                                           \
    X(BLOCK, AS_WORD, "block", NULL)                                                                         \
    X(REGISTERS, AS_INTEGER, "registers per thread", NULL)                                                   \
    X(SHARED_BYTES, AS_INTEGER, "shared memory", NULL)                                                       \
    X(KERNEL, AS_WORD, "kernel", NULL)                                                                       \
    X(SHAPES, AS_WORD, "Input Dims", "Input dims")                                                           \
    X(INPUT_TYPES, AS_WORD, "Input type", NULL)                                                              \
    X(STRIDES, AS_WORD, "Input Strides", NULL)                                                               \
    X(VALUES, AS_WORD, "Concrete Inputs", NULL)                                                              \
    X(SEQUENCE, AS_INTEGER, "Sequence number", NULL)                                                         \
    X(FORWARD_THREAD, AS_INTEGER, "Fwd thread id", NULL)                                                     \
    X(DEVICE_TYPE, AS_INTEGER, "Device Type", NULL)                                                          \
    X(ADDRESS, AS_INTEGER, "Addr", "addr")                                                                   \
    X(TOTAL_ALLOCATED, AS_INTEGER, "Total Allocated", "peak_allocated")                                      \
    X(TOTAL_RESERVED, AS_INTEGER, "Total Reserved", "peak_reserved")                                         \
    X(INCREASE_BYTES, AS_INTEGER, "increase_bytes", NULL)                                                    \
    X(PLACE, AS_WORD, "place", NULL)                                                                         \
    X(FINE_START, AS_TIME, "start_time", NULL)                                                               \
    X(FINE_END, AS_TIME, "end_time", NULL)                                                                   \
    X(AWAITED, AS_INTEGER, "wait_on_cuda_event_record_corr_id", NULL)                                        \
    X(AWAITED_STREAM, AS_INTEGER, "wait_on_stream", NULL)                                                    \
    X(COLLECTIVE, AS_WORD, "Collective name", NULL)                                                          \
    X(ELEMENTS_IN, AS_INTEGER, "In msg nelems", NULL)                                                        \
    X(ELEMENT_TYPE, AS_WORD, "dtype", NULL)                                                                  \
    X(GROUP, AS_WORD, "Process Group Name", "Process Group ID")                                              \
    X(GROUP_SIZE, AS_INTEGER, "Group size", NULL)                                                            \
    X(GROUP_RANKS, AS_WORD, "Process Group Ranks", NULL)                                                     \
    X(SOURCE_RANK, AS_INTEGER, "Src Rank", NULL)                                                             \
    X(DESTINATION_RANK, AS_INTEGER, "Dst Rank", NULL)                                                        \
    X(COLLECTIVE_SEQUENCE, AS_INTEGER, "Seq", NULL)                                                          \
    X(COLLECTIVE_ID, AS_WORD, "Comms Id", NULL)                                                              \
    X(KERNSPAN, AS_WORD, "kernspan", NULL)                                                                   \
    X(ORIGINAL_STREAM, AS_INTEGER, "original_stream", NULL)                                                  \
    X(COPY_KIND, AS_WORD, "copy kind", NULL)                                                                 \
    X(SOURCE_KIND, AS_WORD, "src kind", NULL)                                                                \
    X(DESTINATION_KIND, AS_WORD, "dst kind", NULL)                                                           \
    X(LABEL, AS_WORD, "name", "labels")                                                                      \
    X(LAUNCH_ID, AS_INTEGER, "correlation_id", "connection_id")                                              \
    X(TASK_TYPE, AS_WORD, "Task Type", NULL)                                                                 \
    X(AGENT, AS_INTEGER, "dev-id", "gpu-id")                                                                 \
    X(BEGIN_NS, AS_INTEGER, "BeginNs", NULL)                                                                 \
    X(END_NS, AS_INTEGER, "EndNs", NULL)                                                                     \
    X(STEP, AS_INTEGER, "step_num", NULL)                                                                    \
    X(HLO_OP, AS_WORD, "hlo_op", NULL)                                                                       \
    X(TF_OP, AS_WORD, "tf_op", NULL)                                                                         \
    X(LONG_NAME, AS_WORD, "long_name", NULL)                                                                 \
    X(KERNEL_DETAILS, AS_WORD, "kernel_details", NULL)                                                       \
    X(MEMCPY_DETAILS, AS_WORD, "memcpy_details", NULL)                                                       \
    X(MEMSET_DETAILS, AS_WORD, "Memset_details", NULL)                                                       \
    X(XLA_SOURCE, AS_WORD, "_src", NULL)

#define FIELD_CONSTANT(constant, form, key, other_key) FIELD_##constant,
typedef enum {
    EVENT_FIELDS(FIELD_CONSTANT) ARGUMENT_FIELDS(FIELD_CONSTANT) FIELD_COUNT,
    FIELD_UNUSED = FIELD_COUNT
} Field;
#undef FIELD_CONSTANT

_Static_assert(FIELD_COUNT <= 64, "JsonEvent.present has a bit for each field");

#define FIELD_BIT(constant) (UINT64_C(1) << FIELD_##constant)

/* The bits of the fields from `first` to `last`, in the order of their rows. */
#define FIELD_RUN(first, last) (2 * FIELD_BIT(last) - FIELD_BIT(first))

typedef struct {
    uint64_t present; /* a bit for each Field that has a value */
    int64_t values[FIELD_COUNT];
} JsonEvent;

/* The top-level members that are kept besides "traceEvents". The scanner drops all others, because some of
 * them hold secrets such as environment variables. */
typedef enum {
    MEMBER_NEW_DOCUMENT, /* not a real member: it marks the start of a document */
    MEMBER_EVENT_LIST,   /* the start of "traceEvents"; it has no text */
    MEMBER_SCHEMA_VERSION,
    MEMBER_BASE_TIME,
    MEMBER_DISTRIBUTED_INFO,
    MEMBER_DEVICE_PROPERTIES,
    MEMBER_EXTRA_INFO,
    MEMBER_COUNT
} MemberKind;

typedef struct {
    MemberKind kind;
    size_t events_before;    /* how many events of the batch come before it */
    const char *begin, *end; /* the text of its value, valid as long as the batch is */
} JsonMember;

typedef struct {
    ARRAY(JsonEvent) events;
    ARRAY(JsonMember) members;
    int64_t seen_events; /* includes events that are not kept, such as counters */
    int64_t skipped_events;
    JsonRepairs repairs;

    /* A word has the same id in all batches with the same `slot` and `era`, so the importer can cache what
     * it means. The era increases whenever `words` is cleared. */
    Names words;
    size_t slot;
    uint32_t era;
    JsonText scratch;
} JsonBatch;

static inline bool json_has(const JsonEvent *event, Field field)
{
    return event->present >> field & 1;
}

static inline int64_t json_get(const JsonEvent *event, Field field, int64_t otherwise)
{
    return json_has(event, field) ? event->values[field] : otherwise;
}

static inline NameId json_word(const JsonEvent *event, Field field)
{
    return (NameId)json_get(event, field, NO_NAME);
}

/* A pid or tid that is a string is stored as this value plus the id of its word, below all integer ones. */
#define JSON_FIRST_WORD_IDENTITY (INT64_MIN + 1)

static inline bool json_identity_is_word(int64_t identity)
{
    return identity <= JSON_FIRST_WORD_IDENTITY + UINT32_MAX;
}

static inline NameId json_identity_word(int64_t identity)
{
    return (NameId)(identity - JSON_FIRST_WORD_IDENTITY);
}
