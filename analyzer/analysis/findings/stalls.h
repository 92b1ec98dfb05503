/* The time in which the program's main thread could not get on with the step: it compiled, it collected
 * garbage, or it waited for the GIL, a core or the recorder's disk. A stall hits whichever line is running,
 * so that line must not be blamed for it. */
#pragma once

#include "analysis/findings/window.h"

/* A time that is a stall of two kinds counts for the earlier one. */
typedef enum {
    STALL_RECORDER,
    STALL_COMPILATION,
    STALL_COLLECTION,
    STALL_GIL,
    STALL_CORE,
    STALL_KIND_COUNT
} StallKind;

/* All times are on the critical path. A sample says how long a thread waited, but not when, so its waits are
 * placed at its end. */
typedef struct {
    RangeSet of[STALL_KIND_COUNT];
    bool is_reported[STALL_KIND_COUNT]; /* The kind takes enough of the window to be a finding. */
    RangeSet reported, all;             /* the union of those kinds, and of all kinds */
    RangeSet suspect; /* `all`, and the whole of each sample that is over a quarter waiting */
} Stalls;

/* `host_path` is the team's time on the critical path. */
Stalls stalls_find(const Graph *graph, const Window *window, uint32_t team, const RangeSet *host_path);
void stalls_free(Stalls *stalls);
