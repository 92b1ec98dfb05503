/* How much of the GPU's idle time each kind of finding may claim. The ledger adds up the same pieces as the
 * `idle` table does, so a finding never claims more than that table gives its cause. It also counts the
 * steps' time before the device's first work and after its last, which the table leaves out.
 *
 * Example: in each step the data loader runs for 30 ms, and later the host waits for 40 ms in .item(), which
 * leaves the GPU idle for 2 ms. The GPU is idle for 32 ms in all, and the wait is longer than that. Still the
 * wait may claim only 2 ms, because the other 30 ms belong to the loader. */
#pragma once

#include "analysis/findings/costs.h"

typedef struct FindingContext FindingContext;

/* What a finding blames. A piece of idle time can count for several of these. */
typedef enum {
    CULPRIT_NONE, /* the finding is not about one cause of idle time */
    CULPRIT_DATALOADER,
    CULPRIT_HOST_CODE,
    CULPRIT_LAUNCHES,   /* the launches, and the host code between those of a burst */
    CULPRIT_SLOW_CALLS, /* the time inside runtime calls that do not wait */
    CULPRIT_SYNCHRONIZATION,
    CULPRIT_ALLOCATION,
    CULPRIT_UNSEEN_WORK,

    /* These are in the order of StallKind. The time of a stall that is reported counts for nothing else. */
    CULPRIT_RECORDER,
    CULPRIT_COMPILATION,
    CULPRIT_COLLECTION,
    CULPRIT_GIL,
    CULPRIT_CORE,

    /* These are device work, whose own time a fix can save too. */
    CULPRIT_TINY_COPIES,
    CULPRIT_PAGEABLE_COPIES,
    CULPRIT_TINY_COLLECTIVES,
    CULPRIT_COUNT
} Culprit;

extern const Culprit work_culprits[WORK_KIND_COUNT];

typedef struct {
    int64_t window_ns;   /* within the window */
    int64_t selected_ns; /* in all selected steps, which include the warm-up */
} BlamedIdle;

typedef struct {
    BlamedIdle of[CULPRIT_COUNT];
} IdleLedger;

/* With several GPUs, each culprit gets its largest time on any that is at least half as busy as the busiest.
 */
IdleLedger idle_ledger_of(const FindingContext *context);
