/* Turns a file's host records into host and memory events, one thread after another. Whatever needs
 * records of other threads is collected here, and resolved by host_parser_link(). */
#pragma once

#include "import/native/device_parser.h"
#include "import/native/operators.h"
#include "import/native/virtual_memory.h"

/* A call that records a CUDA event, or waits for one. */
typedef struct {
    uint64_t object;
    uint32_t event;
    bool records;
} CudaEventUse;

/* The start or the stop of a detached range, which is a range that any thread may stop by its id. */
typedef struct {
    uint64_t id;
    int64_t time_ns;
    uint32_t event; /* the range's host event, or NONE for a stop */
    uint32_t thread;
} RangeEndpoint;

typedef struct {
    uint64_t original;
    uint32_t call; /* the call that made the node, or NONE for a copy */
} GraphNode;

typedef struct {
    FileImport *import;
    const DeviceParser *device; /* used only for the names of copies and memsets */
    HostEvents events;          /* moved here from the trace until host_parser_free() */
    uint32_t thread;
    size_t thread_first_event, thread_first_open;
    uint32_t outer_call;   /* the thread's latest call that is not inside another call, or NONE */
    uint32_t long_polling; /* its latest long series of MPI polls that found nothing, or NONE */
    uint32_t caller;       /* the id of the Python call site for the next call or range, or 0 */
    NameId last_gpu;       /* the place of the latest allocation on a GPU, or NO_NAME */
    uint64_t last_ns, kept_from_ns;

    /* How many record types, counted from KSPAN_CALL, can take the fast path. If the device is timed, that
     * includes launches, copies and memsets. */
    uint8_t plain_call_types;
    int64_t skipped;
    bool too_many_threads;

    ARRAY(uint32_t) open;       /* events that had no end when they were read */
    ARRAY(uint32_t) background; /* the events from outside the recorded time */
    ARRAY(HostEvent) stalls;
    ARRAY(int64_t) window_closings;
    ARRAY(RangeEndpoint) range_endpoints;
    ARRAY(CudaEventUse) event_uses;
    ARRAY(GraphNode) nodes;
    IdMap node_index;
    ReferenceChanges reference_changes;

    /* Device work that was launched while nothing was timing the device. */
    DeviceEvents untimed;
    uint32_t spare_correlation;

    uint64_t nccl_communicator;
    int32_t nccl_rank, nccl_size;
    bool several_nccl_ranks;
    CallPaths call_paths;
    Operators operators;
    LookupCache cache;
} HostParser;

HostParser *host_parser_new(FileImport *import, const DeviceParser *device);
void host_parser_read(HostParser *parser, int32_t thread, Records *records);

/* In a process that has not ended by itself, a thread whose last event is a long series of polls is stuck in
 * it, as in a call that never returns. */
void host_parser_end_thread(HostParser *parser);

/* call_arguments.c. The first adds what a successful call did: memory events and untimed device work. The
 * second adds what a call refers to, such as a communicator or a stream, even if it has not returned. */
void host_parser_add_effects(HostParser *parser, const KspanCall *call, uint32_t index);
void host_parser_add_details(HostParser *parser, const KspanCall *call, uint32_t index);

/* Notes that the latest event, an MPI wait, was given the request of this call. The call may be NONE. */
void host_parser_link_request(HostParser *parser, uint32_t call);

MemoryPlace place_of_memory(uint32_t memory_kind, int32_t device);

/* recorded_part.c. Call it once the events have their ends. */
void host_parser_keep_recorded_part(HostParser *parser);

/* older_memory.c. Adds the memory events that only the ledger tells of. */
void host_parser_add_older_memory(HostParser *parser, const RangeSet *recorded);

/* links.c. Call it once all records have been read. */
void host_parser_link(HostParser *parser, DeviceParser *device);

/* Moves the events back into the trace, and frees the parser. */
void host_parser_free(HostParser *parser);

/* Returns the event's correlation id, and assigns one if it has none. Assigned ids count down from
 * UINT32_MAX, to avoid those of CUPTI, which count up. */
static inline uint32_t host_parser_correlate(HostParser *parser, HostEvent *event)
{
    if (!event->correlation)
        event->correlation = --parser->spare_correlation;
    return event->correlation;
}
