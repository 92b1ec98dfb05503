/* Finds memory that grows from step to step, by comparing what is allocated at the ends of the steps. */
#pragma once

#include "analysis/memory/uses.h"

typedef struct {
    const bool *steps; /* parallel to the model's: whether it may be compared */
    NameId place;      /* or NO_NAME for whichever grows the most */
    int least_rises;
} LeakSearch;

typedef struct {
    NameId place;                    /* NO_NAME if nothing grows */
    int64_t first_bytes, last_bytes; /* at the ends of the first step and of the last */
    int64_t growth;                  /* between those, without the changes across pauses */
    int64_t step_bytes;              /* the average growth */
    int64_t peaks[POOL_COUNT];       /* the most within the steps */
    uint32_t last_step;

    MemoryHolder holder; /* the line whose memory grows the most */
    /* If activations leak, this is the line of the last allocation that the last step keeps. That is the root
     * of their autograd graph, and so the tensor that the program stores. */
    NameId last_source;

    /* Most of the growth is in tensors that replace smaller ones. That is a leak only if they are made by
     * concatenation. Otherwise the batches grow, as when they are sorted by length. */
    bool concatenates, tensors_grow;
} Leak;

Leak leak_find(RankAnalysis *analysis, LeakSearch search);

/* The memory that earlier calls of the model have left behind when an allocation fails. */
typedef struct {
    int64_t calls; /* 0 if there is none */
    MemoryHolder holder;
} Leftovers;

/* In leftovers.c. */
Leftovers leftovers_find(RankAnalysis *analysis, const AllocatorState *state);
