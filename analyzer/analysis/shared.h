/* What several views need and only the first to ask works out: of one rank's model, and of the merged tables.
 */
#pragma once

#include "analysis/graph/scaling.h"
#include "analysis/view.h"

#include <pthread.h>

typedef struct Graph Graph;
typedef struct Idleness Idleness;
typedef struct Matching Matching;
typedef struct Waiting Waiting;

typedef struct {
    pthread_mutex_t lock;
    void *made;
} Once;

struct Subject {
    const Model *model;
    const Scalings *what_if; /* or NULL */
    const Waiting *waiting;  /* or NULL */
    Once graph, idleness;
};

Subject subject_of(const Model *model);
void subject_release(Subject *subject);

/* Both may be called on several threads at once. */
const Graph *subject_graph(Subject *subject);
const Idleness *subject_idleness(Subject *subject);

struct Merged {
    Table *const *of; /* by ViewId; any may be NULL, and may hold any values, if it was read from a file */
    Matching *matching;
};

const Matching *merged_matching(Merged *merged);
void merged_release(Merged *merged);

static inline size_t merged_rows(const Merged *merged, ViewId view)
{
    return merged->of[view] ? merged->of[view]->row_count : 0;
}
