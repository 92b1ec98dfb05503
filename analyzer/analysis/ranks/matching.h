/* Matches the collectives of different ranks, and splits the time of each into waiting and transfer.
 *
 * Every rank makes the collectives of a communicator in the same order. So the second collective of step 7 on
 * rank 0 is the second of step 7 on rank 1, whatever their clocks say. The key of a collective is therefore
 * its communicator, its step, and its position in that step. A step is a round and a number, because numbers
 * may repeat (see Step in model/model.h). Suppose that one all-reduce has these rows in `arrivals`:
 *
 *     rank   communicator   round   step   position   start     end
 *        0   "0"                0      7          1     100     140
 *        1   "0"                0      7          1   5,130   5,140
 *
 * The two rows become one JobCollective with two Participants. The stages are:
 *
 * 1. position_shifts.c corrects the positions if traces without steps begin at different collectives.
 * 2. matching.c groups the rows by their key.
 * 3. clock_offsets.c compares the ends, and finds that the clock of rank 1 is 5,000 ahead.
 * 4. wait_and_transfer.c finds that rank 1 arrived last, so that rank 0 waited for 30 and transferred for 10.
 * 5. excess_activities.c finds what each rank spends more time on than the others.
 *
 * The only input is the merged tables, so summaries give the same result as traces. The order of their rows
 * does not matter. */
#pragma once

#include "analysis/ranks/activities.h"
#include "analysis/view.h"
#include "model/collective.h"
#include "model/language.h"

#define MATCHING_NEEDS (NEEDS(arrivals) | NEEDS(endings) | NEEDS(activities))

/* If two times are below this limit, their difference fits 64 bits even after a clock offset is added. */
#define USABLE_TIME_NS (INT64_C(1) << 61)

static inline bool time_is_usable(int64_t time_ns)
{
    return time_ns > -USABLE_TIME_NS && time_ns < USABLE_TIME_NS;
}

/* The event that a rank was in when its trace ended, or else the last one that it began. */
typedef struct {
    const char *name, *source; /* either may be NULL */
    bool is_open;
    const char
        *words; /* A summary of version 1 has these instead: "in ncclAllReduce". Otherwise it is NULL. */
} LastEvent;

typedef struct {
    int64_t rank;
    int64_t start_ns; /* of its first step or event, on its own clock; or UNKNOWN */
    int64_t window_ns, steps;
    LastEvent last_event;
    Language language;
    bool cut_off; /* its trace ends in the middle of a call or of a file */

    /* How far its clock is ahead of the reference rank's, or UNKNOWN. The reference is the lowest rank that
     * collectives connect it to, directly or through other ranks. */
    int64_t clock_offset_ns;

    /* These are totals over its matched collectives. */
    int64_t calls, wait_ns, transfer_ns;
    int64_t late_calls;     /* how many it was the last to reach */
    int64_t caused_wait_ns; /* how long all the other ranks together waited in those */
    int64_t delay_ns;       /* how long the median rank waited in those */

    /* The activity in which it exceeds the mean of the other ranks the most. There is none if excess_ns is 0.
     */
    RankActivity excess_activity;
    int64_t excess_ns;
} RankTimes;

/* One rank's part in a collective. */
typedef struct {
    int64_t start_ns, end_ns; /* both are UNKNOWN if it never finished */
    int64_t bytes;
    uint32_t rank; /* an index into Matching.ranks */
    Operation operation;
    int64_t wait_ns; /* 0 unless its collective is matched */
} Participant;

/* One collective, as all of its ranks saw it. */
typedef struct {
    const char *communicator;     /* "" if it is not known */
    int64_t step, position;       /* the step's number is UNKNOWN outside steps */
    int64_t group_size;           /* or UNKNOWN */
    size_t first;                 /* its participants start here in Matching.participants, sorted by rank */
    uint32_t count;               /* of its participants */
    uint32_t timed;               /* how many of them have times */
    uint32_t round;               /* of its step */
    bool agrees;                  /* all of them made the same operation */
    bool matched;                 /* their times were split into waiting and transfer */
    int64_t wait_ns, transfer_ns; /* sums over the participants */
} JobCollective;

typedef struct Matching {
    ARRAY(RankTimes) ranks; /* in ascending order */
    ARRAY(JobCollective) collectives;
    Participant *participants;
    int64_t world_size; /* as the traces state it, or 0 */
} Matching;

Matching *matching_build(const MergedTables *merged);
void matching_free(Matching *matching);

/* Returns NULL if there is no trace of this rank. */
RankTimes *matching_rank(const Matching *matching, int64_t rank);

/* How many ranks the job has at least, judging by the stated world size, the largest communicator and the
 * highest rank. The matching must have a rank. */
int64_t matching_job_size(const Matching *matching);

/* Whether two or more ranks made the same operation, and all of them finished it. */
static inline bool job_collective_is_complete(const JobCollective *collective)
{
    return collective->agrees && collective->timed >= 2 && collective->timed == collective->count;
}

/* These are stages 3 to 5 of matching_build(). They need two ranks or more. */
void matching_align_clocks(Matching *matching);
void matching_split_times(Matching *matching);
void matching_compare_activities(Matching *matching, const Table *activities);
