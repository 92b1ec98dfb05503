/* Adds up each device's idle time by its cause, and by the name and the source line to blame. idle_walk.h
 * says how a gap is divided among the causes. */
#pragma once

#include "analysis/graph/idle_walk.h"
#include "analysis/stacks/stack_timeline.h"

extern const char *const idle_cause_names[IDLE_CAUSE_COUNT];

typedef struct {
    int32_t device;
    IdleCause cause;
    /* From blamed_name(); for IDLE_STREAM_WAIT, the name of the awaited work. For Python outside any
     * operator, it is what the line calls, or else the line's function. It may be NO_NAME. */
    NameId name;
    NameId source; /* the source line of the call, or of the launch that came too late; or NO_NAME */
    int64_t idle_ns;
} Blame;

typedef struct IdleBlames {
    ARRAY(Blame) blames;
} IdleBlames;

/* Covers the gaps between the device events of the selected steps. `timeline` may be NULL. */
IdleBlames *idle_blames_find(const Graph *graph, const StackTimeline *timeline);
void idle_blames_free(IdleBlames *idle);

/* Returns the name that a host event's time is blamed on: that of the operator or range that owns it, or else
 * its own. Returns NO_NAME for a step's range and for NONE. */
NameId blamed_name(const Model *model, uint32_t host_event);

/* Returns the user's line under which a host event ran, or else the innermost line of its native stack, or
 * else NO_NAME. The event may be NONE. */
NameId blamed_source(const Model *model, uint32_t host_event);

/* Returns "name (file:line)", or a phrase with the part that is known. The caller frees the result. */
char *blame_text_of(const char *name, const char *source);
