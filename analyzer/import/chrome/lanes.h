/* Decides what the "plain" events of a document are: those whose category says nothing.
 *
 * Only the name of its lane may tell that such an event is a kernel, and that name can stand anywhere in the
 * file. So the builder adds each plain event as a host range, and keeps the few arguments that might matter.
 * When the document ends, lanes.c names the lanes, and the events of a device's lanes become device events.
 */
#pragma once

#include "import/chrome/builder.h"

/* The parts of a record in Builder.kept_arguments: the index of a host event, the set of its fields that are
 * kept, and the value of each. */
enum {
    RECORD_EVENT,
    RECORD_FIELDS,
    RECORD_VALUES
};

static inline size_t record_length(const int64_t *record)
{
    return RECORD_VALUES + __builtin_popcountll(record[RECORD_FIELDS]);
}

/* What lanes_resolve() knows about a host event. */
typedef struct {
    uint32_t category; /* an id in Builder.categories, or NONE if the event is not plain */
    bool leaves;       /* it is not the host's, and will be removed */
    bool by_flow;      /* a flow gave it its correlation id */
    size_t arguments;  /* the position of its record + 1, or 0 */
} PlainEvent;

typedef struct {
    Builder *builder;
    Trace *trace;
    unsigned dialects;
    Lane *lanes;         /* parallel to Trace.threads */
    CategoryHint *hints; /* parallel to Builder.categories */
    PlainEvent *events;  /* parallel to Trace.host */
} Lanes;

static inline const Lane *lanes_lane_of(const Lanes *lanes, const HostEvent *event)
{
    return &lanes->lanes[event->thread];
}

/* lanes.c */
void lanes_resolve(Builder *builder);

/* Returns the indexes of the host events by thread and start, outer events first. The caller frees them. */
uint32_t *lanes_sorted_events(const Trace *trace);

/* plain_events.c */

/* Returns the state of each host event, which the caller frees. It gives each plain event the correlation id
 * of its arguments. */
PlainEvent *plain_events_open(Builder *builder);

/* The kept arguments of an event. Their words are ids in Builder.texts. */
void plain_events_arguments(const Builder *builder, const PlainEvent *event, JsonEvent *arguments);

/* flows.c. Gives both ends of each flow from a host to a device one correlation id. */
void flows_link(Lanes *lanes);

/* lane_work.c. Adds a device event for each piece of work, and marks all events of devices as leaving. */
void lane_work_convert(Lanes *lanes);

/* unread_work.c. Counts the events that seem to be device work and were not converted, and marks them as
 * leaving. */
void unread_work_count(Lanes *lanes);

/* The same for asynchronous events, which are never read. */
void unread_work_count_async(Builder *builder, unsigned dialects);

/* xla_events.c. If XLA wrote the document, the second appends a trace for each of its hosts. */
bool xla_events_are_found(const Builder *builder);
void xla_events_convert(Builder *builder, TraceList *traces);
