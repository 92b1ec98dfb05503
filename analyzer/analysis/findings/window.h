/* The stretch of a rank's time that findings judge: its selected steps without a slow first one, or, with no
 * steps, from its first kernel to its last work. */
#pragma once

#include "analysis/graph/path.h"

enum {
    STEPS_TO_TELL_WARM_UP = 3
};

typedef struct {
    /* A step is done when its device work is too. From one step's being done to the next's is steady even
     * where the host runs steps ahead. */
    int64_t done_ns, length_ns;
    uint32_t last_work; /* the device event that it is done with, or NONE if the host was later */
    bool judged, outlier;
} StepPace;

typedef struct {
    PathSpan span;
    StepPace *steps;        /* beside the model's; NULL if it has none */
    int64_t judged_steps;   /* 0 if it has none */
    int64_t selected_steps; /* with the slow first one */
    int64_t median_ns;
} Window;

Window window_of(const Graph *graph);
void window_free(Window *window);

/* The path from the last step's being done to this one's. */
PathSpan window_span_of_step(const Window *window, const Graph *graph, uint32_t step);

static inline int64_t window_length(const Window *window)
{
    return window->span.end_ns - window->span.start_ns;
}

/* Whether an event of this step and start counts. */
static inline bool window_holds(const Window *window, uint32_t step, int64_t start_ns)
{
    if (window->steps)
        return step != NONE && window->steps[step].judged;
    return start_ns >= window->span.start_ns && start_ns < window->span.end_ns;
}
