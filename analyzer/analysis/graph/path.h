/* The critical path of a step: the chain of work and waits that made the step as long as it was.
 *
 * The walk starts at the step's end and goes back in time. On the host, it goes back to the team's last
 * blocking call, and then moves to the device event that the call waited for. On the device, it follows each
 * event's cause (see graph.h) until the cause is a launch, and then returns to the host. From the start
 * of a thread, it goes on in the team that drove the GPU before.
 *
 * Example: a step runs from 0 to 1000 us. It launches a kernel at 150, which runs from 160 to 500, and it is
 * in cudaDeviceSynchronize from 300 to 510. The walk finds these segments:
 *
 *     510 to 1000  host
 *     500 to  510  wait, while the call wakes up
 *     160 to  500  computation
 *     150 to  160  launch
 *       0 to  150  host
 *
 * What the host did from 160 to 300 is not on the path, because doing it faster would not shorten the step.
 */
#pragma once

#include "analysis/graph/host_cursors.h"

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
    /* Each may be NONE. Which is set depends on the part:
     * - device work: its device event;
     * - launch: the call, or for the gap between two queued events, the later device event;
     * - wait: the call or the device event that waited, or neither if the trace lacks the cause;
     * - host: the innermost host event, if there is one. */
    uint32_t host_event, device_event;
    uint32_t team; /* the team that host time was spent in */
    uint8_t part;  /* PathPart */
    bool inferred; /* it is on an edge that was guessed from the times: the wait, or the awaited work */
} Segment;

/* Sorted by time. Each segment starts where the previous one ends, or after a pause in the recording. */
typedef ARRAY(Segment) Path;

/* The interval that a path covers. The path ends in `device_event`, or on the host in `team` if that is NONE.
 */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t team, device_event;
} PathSpan;

/* Returns the step's range on the host, or the whole run if `step` is NONE. */
PathSpan path_span_of_step(const Graph *graph, uint32_t step);

/* Replaces the contents of `path`. Calls that share `cursors` must come in the order of their spans' starts.
 */
void path_find(Path *path, HostCursors *cursors, PathSpan span);

/* Visits the segments from last to first, and allocates nothing. Host time is not divided among host events.
 */
typedef void PathVisitor(void *context, const Segment *segment);
void path_walk(const Graph *graph, PathSpan span, PathVisitor *visit, void *context);

/* Visits the segments in no particular order, with host time divided among host events. It stores only the
 * undivided host segments, so it needs less memory than path_find(). */
void path_visit(HostCursors *cursors, PathSpan span, PathVisitor *visit, void *context);

/* Returns the name that a segment is listed under. It is NO_NAME for host time directly under the step, for
 * the gap between queued events, and for a wait with no known cause. path_label() gives a text for those too.
 */
NameId path_name(const Model *model, const Segment *segment);
const char *path_label(const Model *model, PathPart part, NameId name);
