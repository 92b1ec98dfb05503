/* What each wasteful pattern costs a rank within its window. Taking work away shortens a run by no more than
 * that work's time on the critical path, so that is what is added up. */
#pragma once

#include "analysis/findings/window.h"

enum {
    SHORT_KERNEL_NS = 10000,
    TINY_COPY_BYTES = 64 << 10,
    TINY_COLLECTIVE_BYTES = 1 << 20,
    TINY_COLLECTIVE_NS = 100000 /* stands in where the size is not known */
};

/* The patterns that a device event can be a part of. */
typedef enum {
    WORK_OTHER,
    WORK_SHORT_KERNEL,
    WORK_TINY_COPY,
    WORK_PAGEABLE_COPY,
    WORK_TINY_COLLECTIVE,
    WORK_KIND_COUNT
} WorkKind;

/* Finds who accounts for the most time. */
typedef struct {
    IdMap index;
    ARRAY(int64_t) totals;
    NameId name, source;
    int64_t most_ns, all_ns;
} Culprits;

typedef struct {
    int64_t count, bytes;
    int64_t total_ns; /* on the device, on the path or not */
    int64_t path_ns;  /* of that, on the path */
    int64_t host_ns;  /* on the path, or blocked */
    int64_t own_ns;   /* of that, within the operators that make the calls */
    int64_t steps;    /* in which the host had such a cost */
    uint32_t last_step;
    Culprits culprits;
} Cost;

typedef struct {
    Cost work[WORK_KIND_COUNT];
    Cost loading, allocation, synchronization, host_code;
    Cost warm_up;   /* slow calls of the kind that load or start something */
    Cost launching; /* stretches of launches in quick succession that the device waits for */
    int64_t kernel_launches_in_stretches;
    int64_t unseen_ns;     /* on the path, where queued work stood for something that the trace lacks */
    int64_t queue_gaps_ns; /* on the path, next to short kernels */

    int64_t kernels, collectives, overlapped_collectives;
    int64_t graph_kernels, short_graph_kernels; /* of the kernels, those that no launch of their own began */
    NameId collective;                          /* the name of all their kernels, or NO_NAME if they differ */
    int64_t idle_ns;                            /* of the busiest device */
    int64_t collective_ns; /* of the device with the most exposed communication, as is the next */
    int64_t exposed_ns;
} Costs;

Costs costs_of(const Graph *graph, const Window *window);
void costs_free(Costs *costs);

/* For the two halves of costs_of(). */
WorkKind work_kind_of(const Model *model, uint32_t device_event);
void culprits_add(Culprits *culprits, NameId name, NameId source, int64_t time_ns);
void costs_add_host(Costs *costs, const Graph *graph, const Window *window);
