/* What `watch` shows of a job: the figures of its latest news, and a few totals. */
#pragma once

#include "live/news.h"

/* A share that is not known is NAN, and any other such figure is UNKNOWN. */
typedef struct {
    int64_t rank, steps;
    int64_t median_step_ns, slowest_step_ns;
    int64_t late_ns;      /* how long the others wait for it in each step */
    int64_t memory_bytes; /* the peak on its fullest GPU */
    double busy_share;
} RankStatus;

typedef struct {
    size_t rank_count, running_count;
    bool has_ended;
    int64_t updated_ns;       /* on the wall clock */
    int64_t last_step_end_ns; /* that of the rank that is furthest behind */
    bool is_stalled;          /* That rank's next step is overdue. */
    int64_t dropped_events;

    /* Since `watch` began, on the rank with the most steps. */
    int64_t total_steps, total_step_ns;

    bool has_news; /* If not, the rest is from earlier news. */
    int64_t length_ns, last_step;
    RankStatus job; /* Its rank is the slowest one, or UNKNOWN if there is only one or they are even. */
    double mfu;
    ARRAY(RankStatus) ranks;   /* the slowest first */
    Table *kernels, *findings; /* sorted; NULL before the first news */
} JobStatus;

JobStatus job_status_new(void);
void job_status_free(JobStatus *status);

/* Takes the tables that it needs from the news. */
void job_status_update(JobStatus *status, const FollowedRanks *ranks, News *news);
