/* Splits the time under each host event into work and waiting.
 *
 * Waiting grows whenever something else gets faster, so `diff` and `gate` compare phases and ranges by their
 * work alone. On the host, a call that may block and a collective count as waiting. On the device, a kernel
 * that communicates does.
 *
 * Example: a range lasts 10 ms, of which 7 ms are in cudaStreamSynchronize. It launched a 6 ms gemm and a 2
 * ms NCCL kernel. Its work is 3 ms on the host and 6 ms on the device. */
#pragma once

#include "model/model.h"

typedef struct HostWork {
    int64_t waiting_ns;     /* host time in this event, or under it, that is waiting */
    int64_t device_work_ns; /* device time launched under this event, without communication */
} HostWork;

/* Returns an array with one item for each host event. The caller frees it. */
HostWork *host_work_measure(const Model *model);

/* A device event's time, or 0 if it communicates. */
static inline int64_t device_work_ns(const DeviceEvent *event, const DeviceNode *node)
{
    return node->communicates ? 0 : event->end_ns - event->start_ns;
}
