/* What a finding knows about one rank. Summaries store these facts, and the sentence is made from them when
 * the report is printed. Facts that come from a summary may be absurd, UNKNOWN or NULL. */
#pragma once

#include "model/language.h"
#include "model/serving_labels.h"

enum {
    MOST_FINDING_NUMBERS = 10,
    MOST_FINDING_PLACES = 3,
    LEAST_HOTSPOT_DIVISOR = 10 /* A place is named only if it has a tenth of the cost. */
};

/* The place in the user's code that has the largest part of a cost. */
typedef struct {
    const char *name;   /* of the operator, range or call; NULL for code outside all of them */
    const char *source; /* "file:line", or NULL if it is not known */
    int64_t time_ns;    /* the cost at this place */
    int64_t total_ns;   /* the cost at all places together */

    /* If the place comes from Python's stacks, `name` is what the line calls. These two are then the line's
     * function, and the function beneath the call that takes most of its time. Each may be NULL.
     * For code that has no name, `source` is the line of the call after it, and `inner` that of the call
     * before. */
    const char *function, *inner;
} Hotspot;

/* A place where the GPU's work could be shorter. `what` is NULL if there is no such place. */
typedef struct {
    const char *module, *what; /* `what` is an operator, a list of them, or a kernel */
    const char *shapes, *source;
    int64_t saving_ns; /* of the GPU's time */
} WorkPlace;

typedef struct {
    /* The most that a fix could save within the window. If a test leaves it UNKNOWN, the finding is listed
     * first. The report prints the saving in a column of its own, so the evidence does not get it. */
    int64_t saving_ns;

    /* A finding's test also fills these, for its evidence. Amounts are totals over the window.
     * Each finding indexes the numbers with an enum of its own. Summaries store them by index, so add a new
     * number at the end of the enum. A number that the test does not set is UNKNOWN. */
    int64_t numbers[MOST_FINDING_NUMBERS];
    const char *name; /* a whole name from the trace, such as "gpu:0" */
    const char *type; /* the stored name of an enum value, such as "all_reduce" */
    Hotspot hotspot;

    /* For a finding about the GPU's own work: how much of the GPU's time a fix could save, and the worst
     * places. */
    int64_t device_saving_ns;
    WorkPlace places[MOST_FINDING_PLACES];

    /* These are filled before the test runs. */
    int64_t steps;     /* how many steps the window has; 0 if the trace has none */
    int64_t window_ns; /* the length of the window */
    int64_t idle_ns;   /* how long the busiest GPU was idle in the window; UNKNOWN if no GPU work has times */
    Language language;
    Engine engine;

    /* The idle time in the window that the finding's culprit causes. It is UNKNOWN unless that is what limits
     * the saving. */
    int64_t blamed_ns;
} FindingFacts;
