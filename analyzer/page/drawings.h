/* What a page draws of each rank's events. All ranks are drawn as they are read, since only the merged tables
 * tell which few are worth their room. */
#pragma once

#include "page/memory_curves.h"
#include "page/timeline.h"
#include "pipeline/tables.h"

#include <pthread.h>

typedef struct {
    int64_t rank;
    Timeline timeline;
    MemoryCurves memory;
    size_t interest; /* the greatest are kept */
} Drawing;

typedef struct {
    pthread_mutex_t lock;
    size_t most_slices; /* of a rank */
    ARRAY(Drawing) list;
} Drawings;

/* The more ranks are expected, the coarser each is drawn, so that memory holds them all. */
void drawings_begin(Drawings *drawings, size_t expected_ranks);

/* A TableRequest's observe(), for Drawings. */
void drawings_observe(void *context, RankAnalysis *analysis);

/* Keeps the ranks that a finding names, the worst stragglers, the slowest, and then the first. */
void drawings_choose(Drawings *drawings, const Tables *tables);
void drawings_write(FILE *out, Drawings *drawings, size_t most_bytes);
void drawings_free(Drawings *drawings);
