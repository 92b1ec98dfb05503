/* The ranks' collectives, matched with one another and split into waiting and transfer. It is worked out from
 * merged tables alone, and does not depend on the order of their rows. */
#pragma once

#include "analysis/view.h"
#include "model/collective.h"

#define MATCHING_NEEDS (NEEDS(arrivals) | NEEDS(endings) | NEEDS(activities))

/* Two times below this, less an offset, differ by an amount that fits 64 bits. */
#define USABLE_TIME_NS (INT64_C(1) << 61)

static inline bool time_is_usable(int64_t time_ns)
{
    return time_ns > -USABLE_TIME_NS && time_ns < USABLE_TIME_NS;
}

typedef struct {
    int64_t rank;
    int64_t start_ns; /* of its first step or event, on its own clock; or UNKNOWN */
    int64_t window_ns, steps;
    const char *last_seen; /* or NULL */
    bool cut_off;

    int64_t
        clock_offset_ns; /* how far its clock is ahead of the lowest rank's that it is tied to, or UNKNOWN */
    int64_t calls;       /* that were matched with another rank's */
    int64_t wait_ns, transfer_ns;
    int64_t late_calls, caused_wait_ns;
    int64_t delay_ns;  /* how long after the median rank it came, where it came last */
    const char *doing; /* what it spent the most more time on than the others, or NULL */
    int64_t doing_ns;
} RankTimes;

/* One rank's part in a collective. */
typedef struct {
    int64_t start_ns, end_ns; /* both UNKNOWN if it was not seen to finish */
    int64_t bytes;
    uint32_t rank; /* into Matching.ranks */
    Operation operation;
    int64_t wait_ns; /* if its meeting was matched */
} Member;

typedef struct {
    const char *communicator;
    int64_t step, position;
    int64_t group_size;  /* or UNKNOWN */
    size_t first, count; /* its members, by rank */
    uint32_t timed;      /* how many have times */
    bool agrees;         /* all made the same operation */
    bool matched;        /* they met, and the next two are sums over them */
    int64_t wait_ns, transfer_ns;
} Meeting;

typedef struct Matching {
    ARRAY(RankTimes) ranks; /* in rising order */
    ARRAY(Meeting) meetings;
    Member *members;
    int64_t world_size; /* or 0 */
} Matching;

Matching *matching_build(const MergedTables *merged);
void matching_free(Matching *matching);

/* Or NULL. */
RankTimes *matching_rank(const Matching *matching, int64_t rank);

/* The stage of matching_build() that aligns the clocks and splits each meeting. */
void matching_measure(Matching *matching);
