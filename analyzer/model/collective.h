/* Which collective a call, range or kernel is, by its name in NCCL's or a framework's spelling. */
#pragma once

#include <stdbool.h>

/* Up to OPERATION_BARRIER, no rank can finish before the last has arrived. */
typedef enum {
    OPERATION_ALL_REDUCE,
    OPERATION_ALL_GATHER,
    OPERATION_REDUCE_SCATTER,
    OPERATION_ALL_TO_ALL,
    OPERATION_BARRIER,
    OPERATION_BROADCAST,
    OPERATION_REDUCE,
    OPERATION_GATHER,
    OPERATION_SCATTER,
    OPERATION_SEND_RECV,
    OPERATION_SEND,
    OPERATION_RECV,
    OPERATION_OTHER,
} Operation;

Operation operation_of(const char *name);

/* "all_reduce", which operation_of() knows; and for a sentence, "all-reduce". */
const char *operation_name(Operation operation);
const char *operation_noun(Operation operation);

static inline bool operation_is_symmetric(Operation operation)
{
    return operation <= OPERATION_BARRIER;
}

/* What crosses the busiest link for each byte that a rank puts in, as nccl-tests defines bus bandwidth. */
double operation_bus_factor(Operation operation, double group_size);
