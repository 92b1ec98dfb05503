/* The timeline, the steps by phase, the memory curves and the flame graph of each rank. Every rank is drawn
 * while it is read, because we learn only from the merged tables which few ranks to keep in the page. */
#pragma once

#include "page/flame.h"
#include "page/memory_curves.h"
#include "page/step_phases.h"
#include "page/timeline.h"
#include "pipeline/tables.h"

#include <pthread.h>

typedef struct {
    int64_t rank;
    Timeline timeline;
    MemoryCurves memory;
    Flame flame;
    StepBars phases;
    size_t priority; /* the ranks with the highest priority are kept */
} Drawing;

typedef struct {
    pthread_mutex_t lock;
    size_t most_slices; /* for each rank */
    ARRAY(Drawing) list;
} Drawings;

/* With more ranks, each is drawn in less detail, so that all of them fit in memory. */
void drawings_begin(Drawings *drawings, size_t expected_ranks);

/* A callback for TableRequest.observe. `context` is the Drawings. */
void drawings_observe(void *context, RankAnalysis *analysis);

/* Keeps at most 16 ranks: first the worst stragglers, then those with the largest findings, the slowest steps
 * and the most memory, and then the lowest ranks. */
void drawings_choose(Drawings *drawings, const Tables *tables);
void drawings_write(FILE *out, Drawings *drawings, size_t most_bytes);
void drawings_free(Drawings *drawings);
