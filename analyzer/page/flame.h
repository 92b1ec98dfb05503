/* A rank's flame graph: of the time in which its GPU was idle, or with no GPU work, of its main thread's
 * time. */
#pragma once

#include "analysis/rank_analysis.h"

#include <stdio.h>

typedef struct {
    uint32_t parent; /* an earlier frame, or NONE */
    char *name;
    int64_t time_ns; /* with its children */
    bool is_user_code;
} FlameFrame;

typedef struct {
    bool is_idle;
    int64_t total_ns;
    ARRAY(FlameFrame) frames; /* the widest first, so that any first part of them is a tree */
} Flame;

/* Keeps only the `most_frames` widest frames. */
Flame flame_make(RankAnalysis *analysis, size_t most_frames);
void flame_write(FILE *out, const Flame *flame, size_t most_frames);
void flame_free(Flame *flame);
