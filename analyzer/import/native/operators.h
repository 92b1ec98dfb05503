/* Operators made of the functions on a thread's stacks, for programs that name none.
 *
 * An operator spans neighbouring calls that one invocation of a function seems to have made: from the first
 * one's start to the last one's end. It never crosses the start or the end of a range. */
#pragma once

#include "import/native/frames.h"

typedef struct {
    uint32_t event, last_call; /* into the host events */
    uint32_t first_site, site; /* in the function: of its first call, and of its latest */
} OpenOperator;

/* Empty when zeroed. */
typedef struct {
    OpenOperator open[MOST_OWN_FRAMES];
    size_t depth;
    uint32_t thread;
    ARRAY(int64_t) range_ends;              /* of the ranges around, innermost last */
    int64_t named_start_ns, named_end_ns;   /* of the outermost operator that the program named itself */
    ARRAY(OpenOperator) awaiting_last_call; /* closed while their last call had no end */
} Operators;

/* Ends all that are open. */
void operators_cut(Operators *operators, HostEvent *events);
void operators_begin_thread(Operators *operators, HostEvent *events, uint32_t thread);

/* Tells of a range, or of the end of one that was open before. */
void operators_meet_range(Operators *operators, HostEvent *events, const HostEvent *range, bool begins);

/* Appends the operators that begin with the call of this start, which the caller then appends. */
void operators_enclose(Operators *operators, HostEvents *events, int64_t start_ns, const OwnFrame *frames,
                       size_t count);

/* Once every call has its end. Frees what the operators hold. */
void operators_finish(Operators *operators, HostEvent *events);
