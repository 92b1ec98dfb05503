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
 *     launch             5  from 1700 to 1705 */
#pragma once

#include "analysis/graph/graph.h"

typedef enum {
    IDLE_DATALOADER,
    IDLE_HOST,
    IDLE_SYNCHRONIZATION,
    IDLE_LAUNCH,
    IDLE_STREAM_WAIT,
    IDLE_CAUSE_COUNT
} IdleCause;

extern const char *const idle_cause_names[IDLE_CAUSE_COUNT];

typedef struct {
    int32_t device;
    IdleCause cause;
    /* From blamed_name(); for IDLE_STREAM_WAIT, the name of the awaited work. It may be NO_NAME. */
    NameId name;
    NameId source; /* the source line of the call, or of the launch that came too late; or NO_NAME */
    int64_t idle_ns;
} Blame;

typedef struct IdleBlames {
    ARRAY(Blame) blames;
} IdleBlames;

/* Covers the gaps between the device events of the selected steps. */
IdleBlames *idle_blames_find(const Graph *graph);
void idle_blames_free(IdleBlames *idle);

/* Returns the name that a host event's time is blamed on: that of the operator or range that owns it, or else
 * its own. Returns NO_NAME for a step's range and for NONE. */
NameId blamed_name(const Model *model, uint32_t host_event);

/* Returns the source line of a host event or of its nearest ancestor that has one, or else NO_NAME. The event
 * may be NONE. */
NameId blamed_source(const Model *model, uint32_t host_event);

/* Returns "name (file:line)", or a phrase with the part that is known. The caller frees the result. */
char *blame_text(const Model *model, NameId name, NameId source);
