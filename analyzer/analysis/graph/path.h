/* The critical path: the chain of work and waits that made a stretch of time as long as it was. It is found
 * from the end, by following at each event the edge that let it start. */
#pragma once

#include "analysis/graph/lanes.h"

typedef enum {
    PART_HOST,
    PART_LAUNCH,
    PART_COMPUTATION,
    PART_COMMUNICATION,
    PART_TRANSFER,
    PART_WAIT,
    PART_COUNT
} PathPart;

extern const char *const part_names[PART_COUNT];

typedef struct {
    int64_t start_ns, end_ns;
    /* Device work has a device event. A launch has its call, or before queued work, that device event. A wait
     * has the call that woke, or the device event that it held, or neither if the trace lacks its cause. Host
     * time has the innermost host event, if any. */
    uint32_t host_event, device_event;
    uint32_t team; /* of host time */
    uint8_t part;  /* PathPart */
    bool inferred; /* a wait, or the work before it, where the trace does not name what was waited for */
} Segment;

/* In the order of time; each starts where the last ended. */
typedef ARRAY(Segment) Path;

/* Where a path lies. It ends in the device event, or if that is NONE, in the team. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t team, device_event;
} PathSpan;

/* A step's range on the host; for NONE, the whole run. */
PathSpan path_span_of_step(const Graph *graph, uint32_t step);

/* Replaces the path with that of the span. Spans that share lanes come in the order of their starts. */
void path_find(Path *path, Lanes *lanes, PathSpan span);

/* The same path with no memory: last segment first, and host time not yet divided among its events. */
typedef void PathVisitor(void *context, const Segment *segment);
void path_walk(const Graph *graph, PathSpan span, PathVisitor *visit, void *context);

/* The same path, with host time divided, in no order; it needs memory only for the stretches on the host. */
void path_visit(Lanes *lanes, PathSpan span, PathVisitor *visit, void *context);

/* What a segment is listed under; NO_NAME for host time in no event but the step, and for the time between
 * queued events. path_label() words those too. */
NameId path_name(const Model *model, const Segment *segment);
const char *path_label(const Model *model, PathPart part, NameId name);
