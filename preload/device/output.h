/* Writes device events, from whichever thread has them. */
#pragma once

#include "trace/writer.h"

typedef union {
    KspanWork work;
    KspanKernel kernel;
    KspanTransfer transfer;
} DeviceRecord;

static inline size_t output_kernel_bytes(uint64_t graph_node)
{
    return graph_node ? sizeof(KspanKernel) : offsetof(KspanKernel, graph_node);
}

/* Held around the three functions below. */
extern pthread_mutex_t output_lock;

/* Room for a record that the caller commits; or NULL, and it is counted as dropped. */
void *output_reserve(size_t bytes);

/* The record's head has its type and flags, and no length. */
void output_write(const DeviceRecord *record);
void output_count_dropped(uint64_t events);

/* How many events there have been, kept or not. */
uint64_t output_count(void);

void output_after_fork(void);
