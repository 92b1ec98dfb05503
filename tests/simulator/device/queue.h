/* The device's timeline. Nothing runs: an op gets its start and end as soon as all that it waits for has
 * them, and is complete once the clock has passed its end. Only a collective keeps that open for long. */
#pragma once

#include "device/calls.h"
#include "device/kernels.h"

typedef enum {
    WORK_MARKER,
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET,
    WORK_GRAPH, /* the span of a graph launch */
} WorkKind;

typedef struct {
    CUpti_ActivityMemoryKind kind;
    int device;
} Place;

/* For work that waits for other ranks. Polled under the device's lock, with a ticket that starts at 0, until
 * it returns when the last of them arrived; 0 until then. */
typedef int64_t Meet(void *meeting, int64_t arrival_ns, uint64_t *ticket);

typedef struct Work {
    WorkKind kind;
    int64_t duration_ns; /* for a kernel, its time unless the script names it */
    bool duration_is_fixed;
    Kernel *kernel;
    unsigned grid[3], block[3], shared_bytes;
    uint64_t bytes;
    Place from, to;
    CUpti_ActivityMemcpyKind direction;
    unsigned value;
    bool asynchronous;
    Meet *meet;
    void *meeting;
} Work;

struct Op {
    _Atomic int references;
    Work work;
    Stream *stream;
    int device;
    uint32_t context_id, stream_id, correlation, graph_id;
    uint64_t node_id, ticket;
    int64_t earliest_ns, start_ns;
    _Atomic int64_t end_ns; /* 0 until it is known */
    Op **waits_for;
    size_t wait_count;
    Op *next_blocked;
};

/* One lock guards the timeline, streams, events, graphs and memory. */
void sim_lock(void);
void sim_unlock(void);

Op *sim_op_keep(Op *op);
void sim_op_drop(Op *op);

/* Under the lock: make an op, say what it waits for (NULL is nothing), then commit it. */
Op *sim_op_new(Stream *stream, const Work *work);
void sim_op_wait_for(Op *op, Op *earlier);
void sim_op_commit(Op *op);

/* Without the lock. NULL is complete. */
bool sim_op_complete(const Op *op);
void sim_op_await(const Op *op);
void sim_device_await(int device);
/* The latest end that the host has waited for. */
int64_t sim_awaited_ns(void);

/* Makes the next kernel, copy or memset of this thread take just so long. */
void sim_script_next(int64_t duration_ns);
/* Makes it wait for other ranks, and then take `usual_ns` unless it is scripted. */
void sim_meet_next(Meet *meet, void *meeting, int64_t usual_ns);
/* Applies and clears both. */
void sim_apply_script(Work *work);
