/* The device's timeline. No work is executed. An op is one kernel, copy, memset or marker. It gets its start
 * and end times as soon as all ops that it waits for have theirs, and it is complete once the clock has
 * passed its end.
 *
 * For example, two kernels of 100 us are launched on an idle stream, at 0 us and 2 us. With the default
 * latency of 4 us, the first gets the times 4 to 104 us and the second 104 to 204 us, each during its launch
 * call. A stream synchronization then blocks until 204 us. Only a collective can stay without times for long,
 * because it depends on other ranks. */
#pragma once

#include "device/calls.h"
#include "device/kernels.h"

typedef enum {
    WORK_MARKER,
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET,
    WORK_PREFETCH, /* of managed memory */
    WORK_GRAPH,    /* the span of a graph launch */
} WorkKind;

typedef struct {
    CUpti_ActivityMemoryKind kind;
    int device;
} Place;

/* For work that waits for other ranks. This function is polled under the device's lock, with a `ticket` that
 * starts at 0. It returns the time at which the last rank arrived, or 0 while one is still missing. */
typedef int64_t RendezvousPoll(void *rendezvous, int64_t arrival_ns, uint64_t *ticket);

/* How long a kernel stalls while it faults on this much managed memory. */
static inline int64_t sim_fault_ns(uint64_t bytes)
{
    return (int64_t)bytes / 4;
}

typedef struct Work {
    WorkKind kind;
    int64_t duration_ns; /* for a kernel, the default that applies if no rule matches */
    bool duration_is_fixed;
    Kernel *kernel;
    unsigned grid[3], block[3], shared_bytes;
    uint64_t bytes; /* for a kernel, those of managed memory that it faults on */
    Place from, to;
    CUpti_ActivityMemcpyKind direction;
    unsigned value;
    bool asynchronous;
    RendezvousPoll *poll_rendezvous;
    void *rendezvous;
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

Op *sim_op_retain(Op *op);
void sim_op_release(Op *op);

/* To queue work, hold the lock, create an op, add each op that it waits for (NULL is ignored), and commit
 * it. */
Op *sim_op_new(Stream *stream, const Work *work);
void sim_op_wait_for(Op *op, Op *earlier);
void sim_op_commit(Op *op);

/* Call these without the lock. A NULL op counts as complete. */
bool sim_op_complete(const Op *op);
void sim_op_await(const Op *op);
void sim_device_await(int device);
/* Returns the latest end time that the host has waited for. */
int64_t sim_awaited_ns(void);

/* Sets the duration of this thread's next kernel, copy or memset. */
void sim_script_next(int64_t duration_ns);
/* Makes this thread's next work wait for other ranks, and then take `default_ns` unless a rule sets its
 * duration. */
void sim_rendezvous_next(RendezvousPoll *poll_rendezvous, void *rendezvous, int64_t default_ns);
/* Applies the settings of the two functions above to `work`, and clears them. */
void sim_apply_script(Work *work);
