/* The columns of the internal views in which each rank leaves what is needed to compare it with the others.
 * They are stored in summaries. */
#pragma once

/* `arrivals`: a row for each collective of each rank. The same collective has the same communicator, step and
 * position on every rank. */
enum {
    ARRIVAL_RANK,
    ARRIVAL_COMMUNICATOR, /* "" if not known; for a send or a receive, with " SENDER>RECEIVER" after it */
    ARRIVAL_STEP,
    ARRIVAL_POSITION,
    ARRIVAL_OPERATION,
    ARRIVAL_START, /* on the rank's own clock; unknown, as is the end, if it was not seen to finish */
    ARRIVAL_END,
    ARRIVAL_BYTES, /* that the rank puts in */
    ARRIVAL_GROUP_SIZE,
};

/* `endings`: a row for each rank. */
enum {
    ENDING_RANK,
    ENDING_LAST_SEEN, /* what it was in, or had last done, when its trace ended */
    ENDING_CUT_OFF,   /* the trace ends in mid-call or in mid-file */
    ENDING_WORLD_SIZE,
    ENDING_WINDOW,
    ENDING_STEPS,
    ENDING_START, /* of its first selected step, or its first event */
};

/* `activities`: the longest parts of the critical path of each rank that communicates, but for communication.
 */
enum {
    ACTIVITY_RANK,
    ACTIVITY_NAME,
    ACTIVITY_PATH,
};
