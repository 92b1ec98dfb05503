/* Makes operators out of the functions on a thread's stacks, for programs that do not name operators.
 *
 * Stacks are recorded only at CUDA calls, so the moments when a function is entered and left are not known.
 * An operator therefore spans the consecutive CUDA calls that one invocation of a function seems to have
 * made, from the start of the first to the end of the last. An invocation continues while its callers stay at
 * the same call instructions. It is taken to be a new one when the function is back at its first call. With
 * line numbers standing for the call instructions:
 *
 *     time      stack at the CUDA call       operators
 *     10..12    forward:5 > attention:20     forward and attention begin
 *     14..16    forward:5 > attention:21     both continue
 *     20..22    forward:6 > mlp:30           forward has moved on, so attention ends and mlp begins
 *     30..32    forward:5 > attention:20     forward is back at its first call: both begin anew
 *
 * The first three calls give forward 10..22, attention 10..16 and mlp 20..22. An operator never crosses the
 * start or the end of a range. But CUB and Thrust open ranges of their own in the middle of a call, so the
 * operators around such a range go on, and are widened to hold it. */
#pragma once

#include "import/native/call_paths.h"

typedef struct {
    uint32_t event, last_call;        /* indexes of host events: the operator, and its latest CUDA call */
    uint32_t first_site, latest_site; /* the function's call sites at its first and its latest CUDA call */
    int64_t least_end_ns; /* the end of a library's range that it holds; INT64_MAX while that is open; or
                             UNKNOWN */
    uint32_t first_path;  /* CallPath.first of its first CUDA call */
} OpenOperator;

/* The state for one thread at a time. A zeroed Operators is empty. */
typedef struct {
    OpenOperator open[MOST_PATH_FRAMES]; /* outermost first */
    size_t depth;
    uint32_t thread;
    ARRAY(int64_t) range_ends; /* the ends of the enclosing ranges, innermost last */

    Range library_range;       /* the latest outermost range of CUB or Thrust */
    bool library_range_is_new; /* no call has been made in it yet */

    /* The outermost operator that the program named itself. Functions inside it are EVENT_OPERATOR_INNER. */
    int64_t named_start_ns, named_end_ns;
    ARRAY(OpenOperator) awaiting_last_call; /* They were closed before their last call's end was known. */
} Operators;

void operators_close_all(Operators *operators, HostEvent *events);
void operators_begin_thread(Operators *operators, HostEvent *events, uint32_t thread);

/* Call this for each range record. `begins` is false for a record that repeats a range that is already open.
 */
void operators_add_range(Operators *operators, HostEvent *events, const HostEvent *range, bool begins);

/* Call this instead for each record of a range that CUB or Thrust has opened. */
void operators_add_library_range(Operators *operators, const HostEvent *range);

/* Call this just before appending a CUDA call to `events`. It closes the operators that the call is not in,
 * and appends those that begin with it. */
void operators_add_call(Operators *operators, HostEvents *events, int64_t start_ns, const StackTables *stacks,
                        const CallPaths *paths, CallPath path);

/* Call this once every call has its end. It also frees the state. */
void operators_finish(Operators *operators, HostEvent *events);
