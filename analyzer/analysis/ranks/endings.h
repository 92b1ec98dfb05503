/* The internal view `endings` has a row for each rank. It says how long the rank's trace is, and where the
 * rank was when the trace ended. Summaries store this table. */
#pragma once

enum {
    ENDING_RANK,
    ENDING_LAST_SEEN, /* only in a summary of version 1, which has the next three as words: "in ncclAllReduce"
                       */
    ENDING_LAST_NAME,
    ENDING_LAST_SOURCE,
    ENDING_LAST_IS_OPEN,
    ENDING_LANGUAGE,
    ENDING_CUT_OFF, /* the trace ends in the middle of a call, or its file is truncated */
    ENDING_WORLD_SIZE,
    ENDING_WINDOW, /* the wall time of the selected steps, or of the whole trace if it has no steps */
    ENDING_STEPS,
    ENDING_START,       /* of the first selected step, or of the first event */
    ENDING_MEDIAN_STEP, /* the median wall time of the selected steps but the first; not in version 1 */
    ENDING_HAS_FAILED,
    ENDING_EXIT_CODE, /* the process's own */
    ENDING_EXCEPTION,
    ENDING_EXCEPTION_SOURCE,
    ENDING_QUIET,            /* if Ctrl-C ended it, how long it had not communicated by then */
    ENDING_WAITS_FOR_DEVICE, /* for this and the next two, see RankTimes */
    ENDING_STUCK_KERNEL,
    ENDING_STUCK_SOURCE,
    ENDING_KEPT_SHARE, /* These two are unknown unless `arrivals` is thinned; see analysis/thinning.h. */
    ENDING_DROPPED_COLLECTIVES,
    ENDING_ALL_STEPS, /* These four are the fields of SavedSteps. They are unknown if only some steps are
                         selected. */
    ENDING_SLOW_STEPS,
    ENDING_SLOW_EXCESS,
    ENDING_LOST_SLOW_STEPS,
};
