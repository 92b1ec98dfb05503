/* The internal view `arrivals` has a row for each collective of each rank. One collective has the same
 * communicator, round, step and position on all of its ranks. Summaries store this table. */
#pragma once

#include "model/collective.h"
#include "table/table.h"

enum {
    ARRIVAL_RANK,
    ARRIVAL_COMMUNICATOR, /* "" if not known; a send or a receive adds " SENDER>RECEIVER" to the name */
    ARRIVAL_ROUND,        /* Step.round; 0 outside steps, and UNKNOWN in a summary of version 1 */
    ARRIVAL_STEP,         /* Step.number, or UNKNOWN outside steps */
    ARRIVAL_POSITION,     /* counts the communicator's collectives within the step, from 0 */
    ARRIVAL_OPERATION,
    ARRIVAL_START, /* on the rank's own clock; the start and the end are UNKNOWN if it never finished */
    ARRIVAL_END,
    ARRIVAL_BYTES, /* the size of the rank's input */
    ARRIVAL_GROUP_SIZE,
};

/* Turns one of operation_names back into its Operation. Any other text, or NULL, gives OPERATION_OTHER. */
static inline Operation operation_from_stored(const char *name)
{
    return cell_choice((Cell){.text = name}, operation_names, OPERATION_OTHER);
}
