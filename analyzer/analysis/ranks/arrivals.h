/* The internal view `arrivals` has a row for each collective of each rank. matching.h says how the rows of
 * one collective are found. Summaries store this table; version 1 lacks the device and the columns from
 * ARRIVAL_MEMBERS on. */
#pragma once

#include "model/collective.h"
#include "table/table.h"

enum {
    ARRIVAL_RANK,
    ARRIVAL_DEVICE,       /* UNKNOWN, unless several of the rank's GPUs communicate */
    ARRIVAL_COMMUNICATOR, /* "" if not known; a send or a receive adds " SENDER>RECEIVER" to the name */
    ARRIVAL_ROUND,        /* Step.round; 0 outside steps, and UNKNOWN in a summary of version 1 */
    ARRIVAL_STEP,         /* Step.number, or UNKNOWN outside steps */
    ARRIVAL_POSITION,     /* counts the communicator's collectives within the step, from 0 */
    ARRIVAL_OPERATION,
    ARRIVAL_START, /* on the rank's own clock; the start and the end are UNKNOWN if it never finished */
    ARRIVAL_END,
    ARRIVAL_BYTES, /* the size of the rank's input */
    ARRIVAL_GROUP_SIZE,
    ARRIVAL_MEMBERS, /* a hash of the group's ranks, if the trace lists them */
    ARRIVAL_ID,      /* the number that all ranks give to it, if the trace has one */
    ARRIVAL_EXPOSED, /* the part of its time that no computation overlaps, and no earlier collective */
    ARRIVAL_SHARES_KERNEL,
    ARRIVAL_IS_MPI,
    ARRIVAL_CYCLE_START, /* the start of its step, if the recording began or resumed with that step */

    /* These are for the search for a hang. Only a collective that did not finish, or that took long, has
     * them. */
    ARRIVAL_MADE,
    /* How long it waited until it ended, or until the trace did. It is 0 if it has no times but is known to
     * have finished, and UNKNOWN in another profiler's trace. */
    ARRIVAL_WAIT,
    ARRIVAL_EVIDENCE, /* an EndEvidence */
    ARRIVAL_SOURCE,
    ARRIVAL_MEMBER_LIST, /* the members' ranks, if the trace lists them; see rank_lists.h */
};

/* Why a collective has no end. Summaries store these numbers. */
typedef enum {
    END_NOT_RECORDED,  /* The trace has no device times. */
    END_NOT_DELIVERED, /* CUPTI has not handed over its record, which it also withholds if later work hangs.
                        */
    END_NOT_REACHED,
    END_NOT_RETURNED /* It is a call of Gloo or MPI, which runs on the host. */
} EndEvidence;

/* Fills the keys that a rank's collectives have in common if they are counted together. */
void arrival_series(const Cell row[], Cell keys[3]);

/* Turns one of operation_names back into its Operation. Any other text, or NULL, gives OPERATION_OTHER. */
static inline Operation operation_from_stored(const char *name)
{
    return cell_choice((Cell){.text = name}, operation_names, OPERATION_OTHER);
}
