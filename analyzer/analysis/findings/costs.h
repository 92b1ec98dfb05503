/* What each wasteful pattern costs a rank within its window. The costs are collected in one pass, and the
 * tests of the findings read them. Removing work shortens a run by no more than that work's time on the
 * critical path, so most costs are times on that path. */
#pragma once

#include "analysis/findings/stalls.h"
#include "analysis/findings/tiny_loop.h"

enum {
    SHORT_KERNEL_NS = 10000,
    TINY_COPY_BYTES = 64 << 10,
    TINY_COLLECTIVE_BYTES = 1 << 20,
    TINY_COLLECTIVE_NS = 100000 /* the limit for a collective whose size is not known */
};

/* The patterns that a device event can be a part of. */
typedef enum {
    WORK_OTHER,
    WORK_SHORT_KERNEL,
    WORK_TINY_COPY,
    WORK_PAGEABLE_COPY,
    WORK_LARGE_COPY, /* any other copy between the host and the device */
    WORK_TINY_COLLECTIVE,
    WORK_KIND_COUNT
} WorkKind;

/* Adds up a cost for each place in the code, and tracks the place with the most. A place is the name of an
 * operator, range or call, together with a source line. Either may be NO_NAME. */
typedef struct {
    IdMap index; /* (name, source) -> an index into times_ns */
    ARRAY(int64_t) times_ns;
    NameId top_name, top_source;
    NameId top_after; /* see place_times_add_between() */
    int64_t top_ns, total_ns;
} PlaceTimes;

typedef struct {
    int64_t count, bytes;
    int64_t total_ns;    /* the time of the GPU work or of the data loading, on the critical path or not */
    int64_t path_ns;     /* the part of the GPU work that is on the critical path */
    int64_t host_ns;     /* the host's time on the critical path, plus the time that it is blocked */
    int64_t operator_ns; /* for tiny work, the part of host_ns within the operators that launch it */
    int64_t steps;       /* in how many steps the host had this cost */
    uint32_t last_step;  /* the last of those steps */
    PlaceTimes places;   /* of the host's time */
} Cost;

typedef struct {
    Cost work[WORK_KIND_COUNT];

    /* host_costs.c explains these. */
    Cost loading, allocation, synchronization, host_code;
    Cost mpi;
    Cost outlier_code; /* only `places`: the code between two lines in outlier steps */
    Cost warm_up;      /* slow calls that probably initialize a library or load a kernel */
    Cost bursts;       /* `count` is the number of launches in them */
    int64_t kernel_launches_in_bursts;
    TinyLoop tiny_loop;
    Stalls stalls;

    /* The team with the most time on the critical path, or NONE. `host_path` is that time without the stalls
     * that are reported, and the other three sets are parts of it. */
    uint32_t team;
    RangeSet host_path, loading_time, code_time, launching_time;
    RangeSet burst_time, mpi_time; /* on the critical path or not */

    /* These two are times on the critical path. */
    int64_t unseen_ns;     /* the host or queued work waits for work that the trace lacks */
    int64_t queue_gaps_ns; /* the gaps before short kernels that were already queued */

    int64_t kernels, collectives;
    int64_t overlapped_collectives;             /* those that overlap some computation */
    int64_t graph_kernels, short_graph_kernels; /* the kernels that a graph launched */
    NameId collective; /* the kernel name that all collectives share, or NO_NAME if they differ */
    int64_t idle_ns;   /* of the busiest GPU */
    int64_t *busy_ns;  /* of each GPU, at the index of its first stream */

    /* Exposed communication is communication that no computation overlaps. These are for the GPU with the
     * most. */
    int64_t collective_ns, exposed_ns;
} Costs;

Costs costs_of(const Graph *graph, const Window *window);
void costs_free(Costs *costs);

/* These are the two parts of costs_of(), and what they share. */
void costs_add_device(Costs *costs, const Graph *graph, const Window *window);
void costs_add_host(Costs *costs, const Graph *graph, const Window *window);
void place_times_add(PlaceTimes *places, NameId name, NameId source, int64_t time_ns);
/* The same for the code between the calls at two lines, which has no name. */
void place_times_add_between(PlaceTimes *places, NameId after, NameId source, int64_t time_ns);
void place_times_free(PlaceTimes *places);

/* For a copy, a memset or a kernel that communicates. */
WorkKind work_kind_of_transfer(const Model *model, uint32_t device_event);

static inline WorkKind work_kind_of(const Model *model, uint32_t device_event)
{
    const DeviceEvent *event = &model->trace->device.items[device_event];
    if (event->type != EVENT_KERNEL || model->device[device_event].communicates)
        return work_kind_of_transfer(model, device_event);
    return event->end_ns - event->start_ns < SHORT_KERNEL_NS ? WORK_SHORT_KERNEL : WORK_OTHER;
}
