/* Analyzes what a job has done since the last look.
 *
 * The ranks are compared with one another, so each must contribute the same steps. The news therefore ends
 * with the last step that all of them have finished. A rank that has finished none for a while does not hold
 * the others back; it contributes its newest time, but no steps. */
#pragma once

#include "live/followed_ranks.h"
#include "pipeline/models.h"
#include "pipeline/tables.h"

typedef struct {
    Tables tables; /* all NULL if there is nothing new */
    int64_t length_ns;
    int64_t last_step;  /* its number, or UNKNOWN if the program gives it none */
    bool has_all_ranks; /* Every rank has contributed the same steps. */
    bool lacks_time;    /* A ring overwrites events before they can be shown. */
    IdMap stalled_ranks;
} News;

/* The caller frees the news, even after a failure. */
bool news_read(FollowedRanks *ranks, const ReadOptions *options, int64_t interval_ns, News *news,
               Error *error);
void news_free(News *news);
