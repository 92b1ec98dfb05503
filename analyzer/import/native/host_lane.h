/* Makes host and memory events of a file's host records, thread after thread, and notes what only the whole
 * file can settle. */
#pragma once

#include "import/native/device_lane.h"
#include "import/native/operators.h"
#include "import/native/virtual_memory.h"

/* A call that records a CUDA event, or waits for one. */
typedef struct {
    uint64_t object;
    uint32_t event;
    bool records;
} EventUse;

/* A detached range's start, or its stop. */
typedef struct {
    uint64_t id;
    int64_t time_ns;
    uint32_t event; /* NONE for a stop */
} RangeEdge;

typedef struct {
    uint64_t original;
    uint32_t call; /* NONE for a copy */
} GraphNode;

typedef struct {
    Reader *reader;
    const DeviceLane *device; /* for its names */
    HostEvents events;        /* the trace's, until the lane ends */
    uint32_t thread;
    size_t thread_first_event, thread_first_open;
    uint32_t outer_call; /* the thread's latest call that is inside no other, or NONE */
    uint64_t last_ns, kept_from_ns;
    uint8_t plain_call_types; /* how many, from KSPAN_CALL on, have no more to tell than the device does */
    int64_t skipped;
    bool too_many_threads;

    ARRAY(uint32_t) open; /* events that had no end when they were read */
    ARRAY(int64_t) window_closings;
    int64_t last_opening_ns;
    ARRAY(RangeEdge) range_edges;
    ARRAY(EventUse) event_uses;
    ARRAY(GraphNode) nodes;
    IdMap node_index;
    HoldChanges hold_changes;

    /* Work that was launched with nothing there to time it. */
    DeviceEvents untimed;
    uint32_t spare_correlation;

    uint64_t nccl_communicator;
    int32_t nccl_rank, nccl_size;
    bool several_nccl_ranks;
    CallPaths call_paths;
    Operators operators;
    Lookups lookups;
} HostLane;

HostLane *host_lane_new(Reader *reader, const DeviceLane *device);
void host_lane_read(HostLane *lane, int32_t thread, Records *records);

/* What a call did besides taking time, once it has returned; and what it names, whether or not it has. */
void host_lane_add_effects(HostLane *lane, const KspanCall *call, uint32_t index);
void host_lane_add_details(HostLane *lane, const KspanCall *call, uint32_t index);

/* Ends what is open, and ties waits to their records and graphs' nodes to their capture. */
void host_lane_link(HostLane *lane, DeviceLane *device);

/* Gives the events back to the trace. */
void host_lane_free(HostLane *lane);

/* Gives the event a correlation id, unless it has one. They count down, to keep clear of CUPTI's. */
static inline uint32_t host_lane_correlate(HostLane *lane, HostEvent *event)
{
    if (!event->correlation)
        event->correlation = --lane->spare_correlation;
    return event->correlation;
}
