/* The operations of collective communication, and how to recognize one from the name that NCCL or a framework
 * gives to a call, a range or a kernel. */
#pragma once

#include <stdbool.h>

/* The symmetric operations come first, up to and including OPERATION_BARRIER. */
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

/* How far above a launch the events of its collective are looked for. There may be PyTorch's operators and
 * range, NCCL's group and call, and the functions of a statically linked NCCL. */
enum {
    MOST_LEVELS_IN_A_COLLECTIVE = 16
};

/* The names that tables show and summaries store, such as "all_reduce". */
extern const char *const operation_names[OPERATION_OTHER + 1];

/* Searches a name from a trace. Only the model calls this; an analysis reads NameKind.operation. */
Operation operation_of(const char *name);

/* The word for a sentence, such as "all-reduce". */
const char *operation_noun(Operation operation);

/* In a symmetric operation, no rank can finish before the last rank has arrived. */
static inline bool operation_is_symmetric(Operation operation)
{
    return operation <= OPERATION_BARRIER;
}

static inline bool operation_is_point_to_point(Operation operation)
{
    return operation >= OPERATION_SEND_RECV && operation <= OPERATION_RECV;
}

/* How many bytes cross the busiest link for each input byte of one rank. nccl-tests defines bus bandwidth
 * with this factor. For an all-reduce of 8 ranks it is 2 * 7 / 8. */
double operation_bus_factor(Operation operation, double group_size);
