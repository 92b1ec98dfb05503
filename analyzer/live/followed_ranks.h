/* The ranks of a running job, each with an index that grows with its files. */
#pragma once

#include "import/native/long_rank.h"

typedef struct {
    LongRank rank;
    Source source;  /* without the helper processes, which come and go */
    int64_t number; /* as a report of the run gives it */
    bool is_listed;

    int64_t cursor_ns; /* The steps that start before this have been shown; UNKNOWN at first. */
    int64_t shown_ns;  /* The same for all events. It goes ahead while no step ends. */
    int64_t last_step_ns,
        last_step_end_ns; /* the length and the end of the last step that was shown, or UNKNOWN */
} FollowedRank;

typedef ARRAY(FollowedRank) FollowedRanks;

/* Finds the ranks at the path, which may be none yet, and indexes what is new. Until followed_ranks_unlock(),
 * their processes reuse no chunks. */
bool followed_ranks_update(FollowedRanks *ranks, const char *path, const ImportOptions *options,
                           Error *error);
void followed_ranks_unlock(FollowedRanks *ranks);
void followed_ranks_free(FollowedRanks *ranks);

/* The times up to which the rank's files have all host events, and all device work too. */
typedef struct {
    int64_t host_ns, all_ns;
} SettledTimes;

SettledTimes followed_rank_settled(const FollowedRank *followed);
