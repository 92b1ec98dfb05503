/* Writes device events to the trace. All threads share one writer for them. */
#pragma once

#include "trace/writer.h"

typedef union {
    KspanWork work;
    KspanKernel kernel;
    KspanTransfer transfer;
    KspanPageFaults faults;
} DeviceRecord;

static inline size_t output_kernel_bytes(uint64_t graph_node)
{
    return graph_node ? sizeof(KspanKernel) : offsetof(KspanKernel, graph_node);
}

/* Hold this lock while calling the three functions below. */
extern pthread_mutex_t output_lock;

/* Returns space for a record, which the caller then commits. If the trace has no room, it counts the event as
 * dropped and returns NULL. */
void *output_reserve(size_t bytes);

/* Writes a copy of `record`. The caller sets the type and flags in its head, but not the length. */
void output_write(const DeviceRecord *record);
void output_count_dropped(uint64_t events);

/* Returns the number of device events so far, including dropped ones. */
uint64_t output_count(void);

void output_after_fork(void);
