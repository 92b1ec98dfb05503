#include "pipeline/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

enum {
    QUIET_NS = 500000000,
    INTERVAL_NS = 100000000
};

void progress_begin(Progress *progress, const char *activity, int64_t total)
{
    *progress = (Progress){.activity = activity, .total = total, .on_terminal = isatty(STDERR_FILENO)};
    progress->next_drawing_ns = (int64_t)clock_now_ns(CLOCK_MONOTONIC) + QUIET_NS;
}

void progress_advance(void *context, int64_t amount)
{
    Progress *progress = context;
    if (!progress->on_terminal)
        return;
    int64_t done = atomic_fetch_add(&progress->done, amount) + amount;
    int64_t due_ns = progress->next_drawing_ns;
    int64_t time_ns = (int64_t)clock_now_ns(CLOCK_MONOTONIC);
    if (time_ns < due_ns ||
        !atomic_compare_exchange_strong(&progress->next_drawing_ns, &due_ns, time_ns + INTERVAL_NS))
        return;
    progress->shown = true;
    if (done <= progress->total)
        fprintf(stderr, "\rkernspan: %s, %.0f%%\033[K", progress->activity, 100.0 * done / progress->total);
    else
        fprintf(stderr, "\rkernspan: %s, %.0f MB\033[K", progress->activity, done / 1e6);
}

void progress_end(Progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
}
