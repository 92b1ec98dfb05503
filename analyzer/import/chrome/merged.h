/* Takes apart a document that holds several processes. Tools that merge the traces of a job put the events in
 * any order, and may rename the pids. The correlation ids of the ranks repeat, and a device event does not
 * name its process. So processes.c first surveys the processes, owners.c then gives each device event to one
 * of them, and ranks.c makes a trace of each rank. */
#pragma once

#include "import/chrome/builder.h"

typedef struct {
    RankLabel label;
    bool launches;                    /* it has a call that may have given a device work */
    bool trains;                      /* it has steps, an optimizer or collectives */
    bool computes;                    /* it has operators */
    uint32_t first_event, last_event; /* among the host events, or NONE */
} Process;

typedef struct {
    Builder *builder;
    Trace *trace;
    ARRAY(Process) processes; /* parallel to Builder.processes */
    ARRAY(uint32_t) callers;  /* the processes that launch, in the order of their pids */
    bool *launch_names;       /* for each name, whether a call of that name may give a device work */

    /* If the callers' events lie one after another in the file, these are the callers in that order.
     * Otherwise it is empty. */
    ARRAY(uint32_t) blocks;
} Merged;

/* A launch or a device event, in the search for pairs with one correlation id. */
typedef struct {
    uint32_t correlation, event;
    int64_t order; /* its place in the file, or its start */
} IdClaim;

typedef ARRAY(IdClaim) IdClaimList;

/* The launches and the device events that have one id. */
typedef struct {
    const IdClaim *calls, *work;
    size_t call_count, work_count;
} ClaimGroup;

/* A device as the file shows it: a pid and a device number. */
typedef struct {
    uint32_t file_process; /* an index into Builder.device_processes */
    int32_t device;
    uint32_t owner; /* the only process that uses it, or NONE */
} DeviceLane;

typedef struct {
    Merged *merged;
    IdClaimList calls, work; /* by id and order */
    ARRAY(DeviceLane) lanes;
    IdMap lane_index;
    uint32_t *lane_of_stream; /* parallel to Builder.file_streams */
} Claims;

static inline uint32_t merged_process_of(const Merged *merged, uint32_t host_event)
{
    return merged->trace->threads.items[merged->trace->host.items[host_event].thread].process;
}

static inline bool merged_is_launch(const Merged *merged, const HostEvent *event)
{
    return event->correlation && (event->type != EVENT_RUNTIME || merged->launch_names[event->name]);
}

static inline uint32_t claims_lane_of(const Claims *claims, uint32_t device_event)
{
    return claims->lane_of_stream[claims->merged->trace->device.items[device_event].stream];
}

/* processes.c */

/* Whether the document may hold more than one process. */
bool merged_is_possible(const Builder *builder);
Merged merged_survey(Builder *builder);
void merged_free(Merged *merged);

/* Returns the index of the process with this pid, and adds one without events if there is none. */
uint32_t merged_add_process(Merged *merged, int64_t pid);

/* Orders pids as numbers, and those that are strings in natural order. */
int merged_pid_order(const Builder *builder, int64_t left, int64_t right);
void merged_sort_by_pid(const Merged *merged, uint32_t processes[], size_t count);

/* The caller whose block is the last to start before this many host events, or NONE. */
uint32_t merged_block_before(const Merged *merged, uint32_t host_events_before);

/* owners.c */
void owners_assign(Merged *merged);

/* Steps to the next id that a device event has. Start with a zeroed group. */
bool claims_next_group(const Claims *claims, ClaimGroup *group);

/* device_lanes.c. These list the lanes, and set the owner of each that only one process uses. */
void device_lanes_list(Claims *claims);
bool device_lanes_take_stated_owners(Claims *claims);
void device_lanes_find_owners(Claims *claims);

/* ranks.c. If the document holds several ranks, or must be copied to mend its threads, this appends a trace
 * for each rank and returns true. */
bool ranks_split(Merged *merged, TraceList *traces);

/* split.c */

/* Where the events of a process go: to which trace, and under which process number. */
typedef struct {
    uint32_t rank, number;
} Destination;

/* Copies the events of `whole` into `ranks`, which are new. `destinations` has an item for each process. */
void split_trace(const Trace *whole, const Destination destinations[], Trace *const ranks[],
                 size_t rank_count);
