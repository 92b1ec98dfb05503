/* Finds the ranks that hold up a job.
 *
 * Our own traces and the Flight Recorder's dumps are first brought into one form: the collectives in which
 * some rank still waits, each with what every member of its group has done about it. Suppose that rank 3 has
 * stopped:
 *
 *     all_reduce of ranks 2 and 3    2 waits, 3 is absent
 *     message from 2 to 0            0 waits, 2 is absent
 *     all_reduce of ranks 0 and 1    1 waits, 0 is absent
 *
 * Three ranks are absent somewhere, but 0 and 2 only wait. Following the waits 1 > 0 > 2 > 3 leads to the
 * culprit. culprits.c has the rules. The only input is the merged tables, so summaries give the same result.
 */
#pragma once

#include "analysis/rank_analysis.h"
#include "analysis/ranks/matching.h"

#define HANG_NEEDS (MATCHING_NEEDS | NEEDS(dumped_collectives))

/* A job beyond this is searched only as far as its first collectives go. */
enum {
    MOST_MEMBERS = 1 << 22
};

typedef enum {
    MEMBER_ABSENT,
    MEMBER_UNTRACED,
    MEMBER_WAITS,
    MEMBER_FINISHED
} MemberState;

/* One member's part in a blocked collective. */
typedef struct {
    uint32_t rank; /* an index into Hang.ranks */
    MemberState state;
    bool has_call;    /* The fields below are known. */
    bool has_started; /* Its GPU is known to have begun it. */
    Operation operation;
    int64_t bytes; /* UNKNOWN unless all members must give the same */
    int64_t order; /* of the call among the rank's own, or UNKNOWN */
    const char *source;
} CollectiveMember;

typedef struct {
    const char *communicator, *description; /* either may be NULL */
    Operation operation;                    /* that of its first waiting member */
    int64_t sequence;                       /* in a dump, or UNKNOWN */
    const JobCollective *matched;           /* in traces, or NULL */
    bool is_certain; /* Its waiting members have not finished. Otherwise their records may only be missing. */
    bool is_on_host; /* Gloo or MPI moves its data, and not a GPU. */
    size_t first, count; /* in Hang.members, in the order of their ranks */
} BlockedCollective;

typedef struct {
    int64_t rank;
    bool is_traced;
    LastEvent last_event;
    const RankTimes *times; /* NULL for a dump, and for a rank without a trace */
} HangRank;

typedef enum {
    HANG_MISMATCH,
    HANG_STUCK,
    HANG_NEVER_ENTERED,
    HANG_DEADLOCK,
    HANG_UNFINISHED, /* All members of a collective have entered it, and none has finished. */
    HANG_MISSING,
    HANG_CAUSE_COUNT
} HangCause;

extern const char *const hang_cause_names[HANG_CAUSE_COUNT];

typedef struct {
    uint32_t rank; /* an index into Hang.ranks */
    HangCause cause;
    uint32_t collective;   /* the one that shows the cause */
    int64_t waiting_ranks; /* how many wait for it, directly or through others */
    const char *source;    /* its own line, or NULL */
} HangCulprit;

struct Hang {
    bool is_from_dumps;
    ARRAY(HangRank) ranks;
    IdMap rank_index;
    ARRAY(BlockedCollective) collectives;
    ARRAY(CollectiveMember) members;

    ARRAY(HangCulprit) culprits; /* by cause and rank */
    /* A collective that no rank can be blamed for, because all have entered it; or NONE. */
    uint32_t unexplained;
};

Hang *hang_find(MergedTables *merged);
void hang_free(Hang *hang);

/* Returns an index into Hang.ranks. A new rank is not traced. */
uint32_t hang_rank(Hang *hang, int64_t rank);

/* Adds a collective, whose members are those that were added since the one before. */
void hang_add_collective(Hang *hang, BlockedCollective collective);

/* Both arguments are indexes. Returns NULL if the rank is no member of the collective. */
const CollectiveMember *hang_member(const Hang *hang, uint32_t collective, uint32_t rank);

/* Whether two members that made their calls disagree on the operation or on its size. */
bool members_disagree(const CollectiveMember *a, const CollectiveMember *b);

/* Whether every member of this operation must give the same size. */
static inline bool operation_has_one_size(Operation operation)
{
    return operation == OPERATION_ALL_REDUCE || operation == OPERATION_ALL_GATHER ||
           operation == OPERATION_REDUCE_SCATTER || operation == OPERATION_BROADCAST ||
           operation == OPERATION_REDUCE || operation == OPERATION_SEND || operation == OPERATION_RECV;
}

/* The stages of hang_find(). One of the first two fills the ranks and the collectives. */
void hang_read_dumps(Hang *hang, const Table *dumps);
void hang_read_traces(Hang *hang, const Matching *matching, const Table *arrivals);
void hang_find_culprits(Hang *hang);

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_MEMBER(each, hang, collective)                                                              \
    for (const CollectiveMember *each = (hang)->members.items + (collective)->first;                         \
         each < (hang)->members.items + (collective)->first + (collective)->count; each++)
// NOLINTEND(bugprone-macro-parentheses)
