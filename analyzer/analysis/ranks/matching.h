/* Matches the collectives of different ranks, splits the time of each into waiting and transfer, and finds
 * the ranks that the others wait for.
 *
 * Every rank makes the collectives of a communicator in the same order. So the second collective of step 7 on
 * rank 0 is the second of step 7 on rank 1, whatever their clocks say. The key of a collective is therefore
 * its communicator, its step, and its position in that step. A step is a round and a number, because numbers
 * may repeat (see Step in model/model.h). If the trace numbers the collectives itself, that number replaces
 * the step and the position. Suppose that one all-reduce has these rows in `arrivals`:
 *
 *     rank   communicator   round   step   position   start     end
 *        0   "0"                0      7          1     100     140
 *        1   "0"                0      7          1   5,130   5,140
 *
 * The two rows become one JobCollective with two Participants. The stages are:
 *
 * 1. position_shifts.c corrects the positions if traces without steps begin at different collectives.
 * 2. grouping.c groups the rows by their key.
 * 3. doubts.c sets aside the groups that may not be one collective.
 * 4. clock_offsets.c compares the ends, and finds that the clock of rank 1 is 5,000 ahead.
 * 5. wait_and_transfer.c finds that rank 1 arrived last, so that rank 0 waited for 30 and transferred for 10.
 * 6. roles.c finds the ranks that have the same work to do, and leads.c and lateness.c compare them.
 * 7. excess_activities.c finds what each rank spends more time on than the others.
 *
 * The only input is the merged tables, so summaries give the same result as traces. The order of their rows
 * does not matter. */
#pragma once

#include "analysis/ranks/activities.h"
#include "analysis/ranks/rank_phases.h"
#include "analysis/view.h"
#include "model/collective.h"
#include "model/language.h"

#define MATCHING_NEEDS (NEEDS(arrivals) | NEEDS(endings) | NEEDS(activities) | NEEDS(rank_phases))

/* If two times are below this limit, their difference fits 64 bits even after a clock offset is added. */
#define USABLE_TIME_NS (INT64_C(1) << 61)

static inline bool time_is_usable(int64_t time_ns)
{
    return time_ns > -USABLE_TIME_NS && time_ns < USABLE_TIME_NS;
}

enum {
    LEAST_CAUSE_DIVISOR = 5 /* a phase or an activity is named only if it explains a fifth of the lateness */
};

/* The event that a rank was in when its trace ended, or else the last one that it began. */
typedef struct {
    const char *name, *source; /* either may be NULL */
    bool is_open;

    /* A summary of version 1 has these instead: "in ncclAllReduce". Otherwise it is NULL. */
    const char *words;
} LastEvent;

typedef struct {
    int64_t rank;
    int64_t start_ns; /* of its first step or event, on its own clock; or UNKNOWN */
    int64_t window_ns, steps;
    int64_t span_ns;        /* from that start to the end of its last collective, with any pauses */
    int64_t median_step_ns; /* or its window, if it has no steps */
    SavedSteps saved;
    LastEvent last_event;
    LastEvent stuck_kernel; /* one that began before any unfinished collective, and never ended */
    bool waits_for_device;  /* Its last event is a long wait for its GPU. */
    bool has_failed;
    int64_t exit_code;   /* its own; negative if it has not exited */
    LastEvent exception; /* the one that ended its Python program */
    int64_t quiet_ns;    /* 0 unless Ctrl-C ended it; see ENDING_QUIET */
    Language language;
    bool cut_off; /* its trace ends in the middle of a call or of a file */

    /* How far its clock is ahead of the reference rank's, or UNKNOWN. The reference is the lowest rank that
     * collectives connect it to, directly or through other ranks. */
    int64_t clock_offset_ns;

    /* The activity in which it exceeds the mean of the other ranks the most. There is none if excess_ns is 0.
     */
    RankActivity excess_activity;
    int64_t excess_ns;

    uint32_t first_member, member_count; /* in Matching.members */
} RankTimes;

/* What takes part in collectives: a rank, or one GPU of a rank that drives several. */
typedef struct {
    uint32_t rank;  /* an index into Matching.ranks */
    int64_t device; /* UNKNOWN if the member is the whole rank */

    /* These are totals over its matched collectives. */
    int64_t calls, wait_ns, transfer_ns;
    int64_t late_calls;     /* how many it was the last to reach */
    int64_t caused_wait_ns; /* how long all the other members together waited in those */
    int64_t delay_ns;       /* how long the median member waited in those */

    /* These are totals over the collectives in its steps, and count only time that no computation overlaps.
     */
    int64_t exposed_ns;
    int64_t exposed_transfer_ns; /* the most of that which can be transfer, and so is not waiting */
    int64_t unmatched_ns;        /* the part in collectives that are not matched, or not on all members */

    PhaseTimes phases;

    /* Members with the same role have the same work to do. A role is the index of its first member. */
    uint32_t role;
    bool is_stage; /* It has no equal, so its role is shared by all such members, as in a plain pipeline. */

    /* How much longer than its role's median member it needs for a step. It is 0, unless that is a pattern
     * which noise does not explain. Without steps, it is for the whole trace. */
    int64_t lateness_ns;
} Member;

/* One member's part in a collective. */
typedef struct {
    int64_t start_ns, end_ns; /* both are UNKNOWN if it never finished */
    int64_t bytes, exposed_ns;
    int64_t cycle_start_ns; /* of its step, if the recording began or resumed with that step; else UNKNOWN */
    int64_t wait_ns;        /* 0 unless its collective is matched */
    uint32_t member;        /* an index into Matching.members */
    uint32_t row;           /* in `arrivals` */
    uint8_t operation;
    bool is_mpi;
    bool shares_kernel;
} Participant;

/* Why a collective is not matched. */
typedef enum {
    DOUBT_NONE,
    DOUBT_ALONE,
    DOUBT_DISAGREES,
    DOUBT_UNTIMED,
    DOUBT_NO_PEER,
    DOUBT_NO_GROUP,
    DOUBT_NOT_SIMULTANEOUS,
    DOUBT_COUNT
} MatchDoubt;

/* One collective, as all of its members saw it. */
typedef struct {
    const char *communicator; /* "" if it is not known */
    int64_t step, position;   /* the step's number is UNKNOWN outside steps */
    int64_t id;          /* the number that the traces give it, or UNKNOWN if its position identifies it */
    int64_t group_size;  /* or UNKNOWN */
    size_t first;        /* its participants start here in Matching.participants, sorted by member */
    uint32_t count;      /* of its participants */
    uint32_t timed;      /* how many of them have times */
    uint32_t round;      /* of its step */
    uint32_t group;      /* tells communicators apart, even if they have the same name; counts from 0 */
    Operation operation; /* OPERATION_SEND_RECV for any send or receive */
    MatchDoubt doubt;
    bool agrees;     /* all of them made the same operation, or one sent and the other received */
    bool has_group;  /* the traces name its communicator, or list its members */
    bool matched;    /* its times were split into waiting and transfer */
    int64_t wait_ns; /* the sum over its participants */
} JobCollective;

typedef struct Matching {
    ARRAY(RankTimes) ranks; /* in ascending order */
    ARRAY(Member) members;  /* in the order of their ranks and devices */
    ARRAY(JobCollective) collectives;
    Participant *participants;

    /* If `arrivals` is thinned, only the first collectives are a fair sample, and each stands for `weight`.
     * The others are the last of each rank. They are not matched, and serve only to find a hang. */
    size_t sampled_count;
    double weight;
    uint32_t group_count;
    int64_t least_waiting_ns; /* of any member: its exposed time that is not transfer */
    int64_t world_size;       /* as the traces state it, or 0 */
} Matching;

Matching *matching_build(const MergedTables *merged);
void matching_free(Matching *matching);

/* Scales a total over the sampled collectives to all of them. */
int64_t matching_scale(const Matching *matching, int64_t total);

/* Returns NULL if there is no trace of this rank. */
RankTimes *matching_rank(const Matching *matching, int64_t rank);

/* How many ranks the job has at least, judging by the stated world size, the largest communicator and the
 * highest rank. The matching must have a rank. */
int64_t matching_job_size(const Matching *matching);

static inline RankTimes *matching_rank_of(const Matching *matching, const Participant *participant)
{
    return &matching->ranks.items[matching->members.items[participant->member].rank];
}

/* Whether a collective belongs to the time that findings are about: the steps, or the whole trace if it has
 * none. */
static inline bool matching_in_window(const Matching *matching, const JobCollective *collective)
{
    return collective->step != UNKNOWN ||
           matching_rank_of(matching, &matching->participants[collective->first])->steps <= 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_PARTICIPANT(each, matching, collective)                                                     \
    for (Participant *each = (matching)->participants + (collective)->first;                                 \
         each < (matching)->participants + (collective)->first + (collective)->count; each++)
// NOLINTEND(bugprone-macro-parentheses)

/* Whether the rank's excess activity explains a fifth of the member's lateness. */
static inline bool matching_activity_explains(const RankTimes *rank, const Member *member)
{
    return rank->excess_ns > 0 &&
           rank->excess_ns / value_max(rank->steps, 1) >= member->lateness_ns / LEAST_CAUSE_DIVISOR;
}

/* Words that follow "because", such as "the traces do not name their peers". */
const char *match_doubt_words(MatchDoubt doubt);

/* A sentence that says how many calls are not matched, and why; or NULL. The caller frees it. */
char *matching_describe_doubts(const Matching *matching);

/* These are the stages of matching_build(). Those from matching_align_clocks() on need two members or more.
 */
void matching_group_arrivals(Matching *matching, const Table *arrivals);
void matching_find_doubts(Matching *matching);
void matching_align_clocks(Matching *matching);
void matching_split_times(Matching *matching);
void matching_read_phases(Matching *matching, const Table *phases);
void matching_find_roles(Matching *matching);
void matching_measure_exposure(Matching *matching);
void matching_find_lateness(Matching *matching);
void matching_compare_activities(Matching *matching, const Table *activities);

/* The median of each phase's times among the other members of a role. */
PhaseTimes matching_usual_phases(const Matching *matching, const Member *member);
