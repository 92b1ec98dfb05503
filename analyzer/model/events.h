/* The events of a trace, which importers write and analyses read. They do not depend on the input's
 * format. */
#pragma once

#include "base/id_map.h"
#include "base/names.h"
#include "base/value.h"

#include <stdbool.h>

/* Times are nanoseconds within (-TIME_LIMIT_NS, TIME_LIMIT_NS), so that any difference fits 64 bits. No
 * event ends before it starts. An importer skips and counts an event that breaks these rules. */
#define TIME_LIMIT_NS (INT64_C(1) << 62)

/* The host types are listed from outer to inner. Of two events with the same start and end, the earlier
 * type is the parent. */
typedef enum {
    EVENT_STEP,
    EVENT_DATALOADER,
    EVENT_FORWARD,
    EVENT_BACKWARD,
    EVENT_OPTIMIZATION,
    EVENT_EVALUATION,
    EVENT_PYTHON,
    EVENT_MODULE,
    EVENT_RANGE, /* The user named it. The model makes it a step or a phase if its name says so. */
    EVENT_COMMUNICATION,
    EVENT_OPERATOR,
    EVENT_OPERATOR_INNER,
    EVENT_INTERNAL,
    EVENT_RUNTIME,
    EVENT_KERNEL,
    EVENT_MEMCPY,
    EVENT_MEMSET,
    EVENT_TYPE_COUNT
} EventType;

enum {
    HOST_FAILED = 1 << 0,         /* The call returned an error. "Not ready" from a query is not one. */
    HOST_UNFINISHED = 1 << 1,     /* It is open when the trace ends, or its end was missed. */
    HOST_CAPTURED = 1 << 2,       /* It is a call that only added a graph node, or a capture's range. */
    HOST_TYPED_BY_NAME = 1 << 3,  /* It is a user's range that its name made a step or a phase. */
    HOST_MAY_CROSS = 1 << 4,      /* It is a range that need not nest, such as one from nvtxRangeStart(). */
    HOST_CHANGES_THREAD = 1 << 5, /* It is such a range, and another thread ended it. */
};

enum {
    THREAD_BITS = 22,
    MOST_THREADS_IN_A_TRACE = 1 << THREAD_BITS
};

typedef struct {
    int64_t start_ns, end_ns;
    NameId name;
    uint32_t correlation;          /* shared with the call's device events; 0 if there is none */
    uint32_t detail;               /* an index into Trace.details, or NONE */
    uint32_t thread : THREAD_BITS; /* an index into Trace.threads */
    uint32_t type : 4;             /* EventType */
    uint32_t flags : 6;
} HostEvent;

/* The properties that only some host events have. Events may share a detail. Start from
 * host_detail_empty(). */
typedef struct {
    NameId shape; /* an operator's input shapes, as "[[2, 3], [3]]" */

    /* The stack of a call, or of the first call of an operator that was made from stacks: an index into
     * StackTables.call_sites, or NONE. `source` is a "file:line" in it, or NO_NAME. Set both with
     * trace_set_call_site(). */
    uint32_t call_site;
    NameId source;

    /* For a call that records a CUDA event or waits, `stream` is the stream that it acts on: an index into
     * Trace.streams, or NONE. For a wait on a CUDA event, `awaited` is the correlation id of the call that
     * recorded the event. For a nonblocking MPI call, it is that of the wait that completed the call.
     * Otherwise it is 0. */
    uint32_t stream, awaited;

    /* For communication. The communicator has the same name on every rank. A number that is not known is
     * -1. */
    NameId communicator;
    int32_t group_rank, group_size, peer;
    NameId collective;     /* the operation as the framework states it, such as "allreduce" */
    int64_t bytes;         /* or UNKNOWN */
    int64_t collective_id; /* a number that all ranks give to the same collective, or UNKNOWN */
    NameId members;        /* the group's ranks as text, which tells groups of the same name apart */

    NameId error; /* what a failed call returned, such as "cudaErrorInvalidValue" */

    NameId types;        /* the types of an operator's inputs, as ["c10::BFloat16", "Scalar"] */
    NameId strides;      /* their strides, in the form of `shape` */
    NameId values;       /* an operator's non-tensor inputs, as ["", "[1, 1]", "False"] */
    uint32_t module;     /* for a module's call, an index into Framework.modules; or NONE */
    int32_t source_peer; /* the rank that MPI_Sendrecv receives from, or -1 */
    NameId kernel;       /* that a launch names, as in ROCm's traces */
    int64_t macs, flops; /* by the user's own formula, or UNKNOWN */
} HostDetail;

typedef enum {
    DIRECTION_UNKNOWN,
    DIRECTION_H2D,
    DIRECTION_D2H,
    DIRECTION_D2D,
    DIRECTION_P2P,
    DIRECTION_H2H,
    DIRECTION_COUNT
} Direction;

enum {
    DEVICE_UNTIMED = 1 << 0,  /* start_ns and end_ns are not valid. */
    DEVICE_PAGEABLE = 1 << 1, /* It is a copy to or from host memory that is not pinned. */
    DEVICE_MIGRATION =
        1 << 2, /* It moves pages of managed memory. No call launched it, and it is in no stream's order. */
    DEVICE_PREFETCH = 1 << 3,         /* It is a migration that the program asked for. */
    DEVICE_LAUNCHED_EARLIER = 1 << 4, /* Its launch is in an earlier stretch, which counts it. */
};

typedef struct {
    int64_t start_ns, end_ns;
    union {
        int64_t bytes; /* of a copy or memset, or UNKNOWN */
        struct {
            uint32_t launch_shape; /* of a kernel: from trace_launch_shape(), or NONE */

            /* For a kernel that describes its own collective, an index into Trace.details. Otherwise NONE. */
            uint32_t detail;
        };
    };
    NameId name; /* A kernel's name is demangled. */
    uint32_t correlation;
    uint32_t stream;   /* an index into Trace.streams */
    uint8_t type;      /* EventType */
    uint8_t direction; /* Direction */
    uint8_t flags;
} DeviceEvent;

/* Page faults on managed memory that the driver handled together. Those of the CPU have no length. */
typedef struct {
    int64_t start_ns, end_ns;
    int32_t device; /* -1 for the CPU */
    uint32_t count;
} PageFaults;

/* A kernel's launch configuration. A value that is not known is -1. */
typedef struct {
    int32_t grid[3], block[3];
    int32_t registers, shared_bytes;
} LaunchShape;

typedef enum {
    POOL_ALLOCATED,
    POOL_RESERVED,
    POOL_COUNT
} Pool;

/* Where a memory event comes from. A driver event, such as cudaMalloc, counts in the reserved pool. It
 * counts in the allocated pool too, unless a framework's allocator reports on the same place. */
typedef enum {
    MEMORY_FRAMEWORK_ALLOCATED,
    MEMORY_FRAMEWORK_RESERVED,
    MEMORY_DRIVER
} MemorySource;

/* What an allocation holds. Exports store these numbers. */
typedef enum {
    MEMORY_KIND_UNKNOWN,
    MEMORY_PARAMETERS,
    MEMORY_GRADIENTS,
    MEMORY_OPTIMIZER,
    MEMORY_ACTIVATIONS,
    MEMORY_OTHER,
    MEMORY_KIND_COUNT
} MemoryKind;

/* What the input itself says about an allocation. Whatever it leaves out follows from the host events around
 * the allocation; see analysis/memory/uses.h. */
typedef struct {
    NameId owner, module;
    uint32_t call_site; /* or NONE */
    uint32_t kind;      /* MemoryKind */
} MemoryLabel;

typedef struct {
    int64_t time_ns;
    int64_t bytes;              /* negative for a free; UNKNOWN if only the allocation gives the size */
    uint64_t address;           /* 0 if not known */
    int64_t totals[POOL_COUNT]; /* the framework's totals (its peaks, if it gives them), or UNKNOWN */
    NameId place;               /* from trace_place(); trace_place_of() tells what it is */
    uint32_t thread;
    uint8_t source; /* MemorySource */
    bool is_older;  /* It only says that the memory was already allocated when the trace began. */
    uint32_t label; /* from trace_memory_label(), or 0 */
} MemoryEvent;

/* The state of an allocator when an allocation failed. A snapshot also gives its last state, which has no
 * `requested_bytes`. Start from allocator_state_unknown(). */
typedef struct {
    int64_t time_ns, requested_bytes;
    int64_t totals[POOL_COUNT];
    int64_t largest_free_bytes; /* in the allocator's segments */
    int64_t device_free_bytes;
    int64_t limit_bytes; /* the device's memory, or the part of it that the allocator may use */
    /* What the parameters, gradients and optimizer state take once all of them are allocated. */
    int64_t needed_bytes[MEMORY_ACTIVATIONS];
    NameId place;
    uint32_t thread;
    uint32_t label;  /* as in a MemoryEvent */
    uint32_t source; /* MemorySource */
} AllocatorState;

static inline AllocatorState allocator_state_unknown(int64_t time_ns, NameId place, uint32_t thread)
{
    return (AllocatorState){time_ns,
                            UNKNOWN,
                            {UNKNOWN, UNKNOWN},
                            UNKNOWN,
                            UNKNOWN,
                            UNKNOWN,
                            {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
                            .place = place,
                            .thread = thread};
}

static inline HostDetail host_detail_empty(void)
{
    return (HostDetail){.call_site = NONE,
                        .stream = NONE,
                        .group_rank = -1,
                        .group_size = -1,
                        .peer = -1,
                        .source_peer = -1,
                        .bytes = UNKNOWN,
                        .collective_id = UNKNOWN,
                        .module = NONE,
                        .macs = UNKNOWN,
                        .flops = UNKNOWN};
}

static inline bool event_type_is_phase(EventType type)
{
    return type >= EVENT_DATALOADER && type <= EVENT_EVALUATION;
}

/* The names that tables show. That of MEMORY_KIND_UNKNOWN is NULL. */
extern const char *const memory_kind_names[MEMORY_KIND_COUNT];

const char *event_type_name(EventType type);
const char *direction_name(Direction direction);
