/* Explains why each device was idle. Each gap in a device's work ends when some event starts. The part of the
 * gap before that event's launch is blamed on what the host was doing. The rest is blamed on the launch, or
 * on the wait for another stream that held the event back.
 *
 * Example, in microseconds: a kernel ends at 1500. The host is in cudaDeviceSynchronize from 1450 to 1510,
 * runs an operator "log" until 1700, and then launches a kernel that starts at 1705. The gap of 205 divides
 * into:
 *
 *     synchronization   10  the end of the call, from 1500 to 1510
 *     synchronization   60  the call's length, since the host could have run that much of "log" meanwhile
 *     host             130  the rest of "log"
 *     launch             5  from 1700 to 1705
 *
 * If "log" were shorter than the call, the rest of the call's length would be taken from the host's part of
 * the step's next gaps.
 *
 * A pause in the recording is not idle time. Time in Graph.unseen is a wait for work that the trace lacks,
 * whatever the host was doing. In the rest of Graph.unknown, the host is not blamed, and the cause is
 * unknown. So it is in a trace with no launches. */
#pragma once

#include "analysis/graph/graph.h"

/* The causes before IDLE_LAUNCH blame the host. */
typedef enum {
    IDLE_DATALOADER,
    IDLE_HOST,
    IDLE_SYNCHRONIZATION,
    IDLE_LAUNCH,
    IDLE_STREAM_WAIT,
    IDLE_UNKNOWN,
    IDLE_CAUSE_COUNT
} IdleCause;

/* A part of a gap that has one cause. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t stream; /* the device's first stream, which stands for the device */
    IdleCause cause;
    uint32_t host_event; /* the event to blame, or NONE */
    uint32_t awaited;    /* the device event that a synchronization or a stream waited for, or NONE */
    uint32_t next;       /* the device event that ends the gap; NONE after the device's last work */
} IdlePiece;

typedef void IdleVisitor(void *context, const IdlePiece *piece);

/* Visits the gaps between the device events of the selected steps. If `edges` is not empty, it also visits
 * the part of that range before each device's first event and after its last. */
void idle_walk(const Graph *graph, Range edges, IdleVisitor *visit, void *context);
