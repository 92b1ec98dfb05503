/* Writes device events, from whichever thread has them. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

typedef union {
    KspanWork work;
    KspanKernel kernel;
    KspanTransfer transfer;
} DeviceRecord;

/* Held around the two functions below. */
extern pthread_mutex_t output_lock;

/* The record's head has its type and flags, and no length. */
void output_write(const DeviceRecord *record);
void output_count_dropped(uint64_t events);

/* How many events there have been, kept or not. */
uint64_t output_count(void);

void output_after_fork(void);
