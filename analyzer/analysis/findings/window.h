/* The window is the part of a rank's time that findings analyze. It consists of the selected steps without
 * the warm-up: a slow first step, and the steps before a CUDA graph is captured. If the trace has no steps,
 * it runs from the start of the first kernel to the end of the last GPU work. It never includes a pause in
 * the recording. */
#pragma once

#include "analysis/graph/pace.h"
#include "analysis/graph/path.h"

enum {
    LEAST_STEPS_FOR_OUTLIERS = 5,
    LEAST_STEPS_FOR_WARM_UP = 3 /* with fewer steps, a slow first step cannot be recognized */
};

typedef struct {
    StepPace pace;
    bool analyzed; /* the step is in the window */
    bool outlier;  /* it is much slower than the other steps */
    /* A number that the steps like it have too, and their median time. All steps are alike, except those of a
     * serving engine; see like_steps.h. */
    uint32_t class;
    int64_t usual_ns;
} WindowStep;

typedef struct {
    PathSpan span;          /* from the window's start to its end */
    RangeSet time;          /* the parts of that span that belong to the window */
    RangeSet selected_time; /* the same with the warm-up */
    int64_t length_ns;
    /* In a stretch of a long trace, the time from its last step to the next, if that has too many events to
     * be loaded. It is not a part of `time`. */
    int64_t unloaded_ns;
    WindowStep *steps;      /* parallel to Model.steps; NULL if the trace has no steps */
    int64_t analyzed_steps; /* 0 if the trace has no steps */
    int64_t selected_steps; /* the analyzed steps plus the warm-up */
    int64_t outliers;
    int64_t median_ns; /* of the lengths of the steps */
} Window;

/* The steps that --keep-slow has saved are no fair sample of the run, so only the second function takes them.
 */
Window window_of(const Graph *graph);
Window window_with_saved_steps(const Graph *graph);
void window_free(Window *window);

/* A step is slow if it takes over 1.5 times the median. A slow first step is a warm-up. Any other slow step
 * is an outlier if it is also far from the median compared with the usual deviation. */
bool step_is_slow(int64_t excess_ns, int64_t median_ns);
bool step_is_outlier(int64_t excess_ns, int64_t median_ns, int64_t deviation_ns);

/* The span from when the previous step was done to when this step is done. */
PathSpan window_span_of_step(const Window *window, const Graph *graph, uint32_t step);

/* The window's time without the outlier steps. The caller frees it. */
RangeSet window_ordinary_time(const Window *window, const Model *model);

/* Scales a cost of those steps to the whole window, since the outliers have that cost too. */
int64_t window_scale_ordinary(const Window *window, int64_t time_ns);

static inline int64_t window_length(const Window *window)
{
    return window->length_ns;
}

/* Whether findings may blame the host's code. Without GPU work, only steps tell a program's loop from its
 * imports and its setup, and a few of them are needed to leave out the warm-up. */
static inline bool window_shows_host(const Window *window, const Graph *graph)
{
    return graph->timed_count > 0 || window->selected_steps >= LEAST_STEPS_FOR_WARM_UP;
}

/* Whether an event is in the window. Its step decides, or its start if the trace has no steps. */
static inline bool window_contains(const Window *window, uint32_t step, int64_t start_ns)
{
    if (window->steps)
        return step != NONE && window->steps[step].analyzed;
    return start_ns >= window->span.start_ns && start_ns < window->span.end_ns;
}
