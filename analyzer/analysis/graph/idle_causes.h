/* Why each device stood idle. A gap ends with an event. Until that was launched, the host is to blame, for
 * what it was doing; from then on, the launch or the wait that held the event back. */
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
    NameId
        name; /* the operator or range, else the call; for a stream's wait, the work waited for; or NO_NAME */
    NameId source; /* the line of the call, or of the launch that came too late; or NO_NAME */
    int64_t idle_ns;
} Blame;

typedef struct Idleness {
    ARRAY(Blame) blames;
} Idleness;

/* Of the selected steps' work. */
Idleness *idleness_explain(const Graph *graph);
void idleness_free(Idleness *idleness);

/* What a host event is blamed as: the operator or range that owns it, else itself; NO_NAME for a step or
 * NONE. */
NameId blamed_name(const Model *model, uint32_t host_event);

/* The nearest line at or above a host event, which may be NONE; or NO_NAME. */
NameId blamed_source(const Model *model, uint32_t host_event);

/* "name (file:line)", or the one of them that is known; to be freed. */
char *blame_text(const Model *model, NameId name, NameId source);
