/* Builds a trace from what XLA's profiler recorded, whichever kind of file held it.
 *
 * JAX, TensorFlow and torch_xla share this profiler. Its data has planes (the host, and each device), lines
 * (threads and streams), events, and stats (an event's named values). In the JSON form, a plane is a process,
 * a line is a thread, and the stats are the "args". A reader does this:
 *
 *     XlaBuilder *builder = xla_builder_new(trace);
 *     XlaLine line = xla_line(xla_plane("/device:GPU:0"), "Stream #14(Compute)", 14);
 *     XlaEvent event = {.start_ns = 100, .end_ns = 250, .name = xla_word(builder, "gemm", 4)};
 *     xla_set_word(builder, &event, xla_stat_named("hlo_op"), xla_word(builder, "dot.1", 5));
 *     xla_add_event(builder, &line, &event);
 *     xla_builder_finish(builder); */
#pragma once

#include "model/trace.h"

typedef struct XlaBuilder XlaBuilder;

typedef enum {
    XLA_PLANE_OTHER,
    XLA_PLANE_HOST,
    XLA_PLANE_GPU,
    XLA_PLANE_OTHER_DEVICE
} XlaPlaneKind;

typedef struct {
    XlaPlaneKind kind;
    int32_t device; /* the number of a GPU */
} XlaPlane;

typedef enum {
    XLA_LINE_IGNORED, /* It holds no work, or it only sums up the events of other lines. */
    XLA_LINE_THREAD,
    XLA_LINE_STREAM,
    XLA_LINE_UNREAD /* It is a device's line of an unknown kind. */
} XlaLineKind;

typedef struct {
    XlaLineKind kind;
    int32_t device;
    int64_t id;
    uint32_t index; /* of its thread or stream in the trace; NONE until it has an event */
    int64_t runtime_start_ns, runtime_end_ns; /* of the latest event in which all ranges are XLA's own */
} XlaLine;

/* X(constant, name in the file). The first group has texts as values, and the second has numbers. */
#define XLA_STATS(X)                                                                                         \
    X(HLO_OP, "hlo_op")                                                                                      \
    X(TF_OP, "tf_op")                                                                                        \
    X(LONG_NAME, "long_name")                                                                                \
    X(KERNEL_DETAILS, "kernel_details")                                                                      \
    X(MEMCPY_DETAILS, "memcpy_details")                                                                      \
    X(MEMSET_DETAILS, "Memset_details")                                                                      \
    X(SOURCE, "_src")                                                                                        \
    X(ALLOCATOR, "allocator_name")                                                                           \
                                                                                                             \
    X(STEP, "step_num")                                                                                      \
    X(CORRELATION, "correlation_id")                                                                         \
    X(ADDRESS, "addr")                                                                                       \
    X(ALLOCATION_BYTES, "allocation_bytes")                                                                  \
    X(BYTES_ALLOCATED, "bytes_allocated")

#define XLA_STAT_CONSTANT(constant, name) XLA_STAT_##constant,
typedef enum {
    XLA_STATS(XLA_STAT_CONSTANT) XLA_STAT_COUNT,
    XLA_STAT_UNUSED = XLA_STAT_COUNT,
    XLA_FIRST_NUMBER_STAT = XLA_STAT_STEP
} XlaStat;
#undef XLA_STAT_CONSTANT

/* A text that xla_word() has interned. It is not a name of the trace. */
typedef NameId XlaWord;

typedef struct {
    int64_t start_ns, end_ns; /* Either is UNKNOWN if the file gives no usable time. */
    XlaWord name;             /* the display name, if there is one; the stat LONG_NAME is then the name */
    unsigned present;         /* bit n is set if it has XlaStat n */
    int64_t stats[XLA_STAT_COUNT]; /* words and numbers */
} XlaEvent;

/* Tells a plane by its name, such as "/host:CPU" or "/device:GPU:0". */
XlaPlane xla_plane(const char *name);

/* `id` is the line's display id, or its id if it has none. In JSON, that is the "tid". */
XlaLine xla_line(XlaPlane plane, const char *name, int64_t id);

/* Returns XLA_STAT_UNUSED for a stat that does not matter. */
XlaStat xla_stat_named(const char *name);

/* The builder adds to the trace, and does not own it. */
XlaBuilder *xla_builder_new(Trace *trace);

/* The text must be valid UTF-8 without NULs. */
XlaWord xla_word(XlaBuilder *builder, const char *text, size_t length);
const char *xla_word_text(const XlaBuilder *builder, XlaWord word);

/* The value must be of the stat's own kind: a word or a number. */
static inline void xla_set_stat(XlaEvent *event, XlaStat stat, int64_t value)
{
    event->stats[stat] = value;
    event->present |= 1U << stat;
}

/* Each sets a stat that is not XLA_STAT_UNUSED. A number may also be given as a word, as it is in JSON. */
void xla_set_word(const XlaBuilder *builder, XlaEvent *event, XlaStat stat, XlaWord word);

static inline void xla_set_number(XlaEvent *event, XlaStat stat, int64_t number)
{
    if (stat >= XLA_FIRST_NUMBER_STAT)
        xla_set_stat(event, stat, number);
}

/* Add the events of each line in the order of the file. */
void xla_add_event(XlaBuilder *builder, XlaLine *line, const XlaEvent *event);

/* Adds the host's waits and the device events' operators, sets the trace's format and device timing, and
 * frees the builder. The times of events must be final, or move together afterwards. */
void xla_builder_finish(XlaBuilder *builder);

/* If the name has the form "$train.py:12 main", this adds its frame to the trace. */
void xla_add_python_frame(Trace *trace, NameId name);
