/* The internal view `dumped_collectives` holds what the search for a hang needs of each Flight Recorder dump:
 * a row for each process group, and one for each entry that is unfinished or recent. Summaries store it. */
#pragma once

#include "model/flight_record.h"

enum {
    DUMPED_RANK,
    DUMPED_COMMUNICATOR, /* NULL in the one row of a dump that has no groups */
    DUMPED_ORDER,        /* the entry's position in its dump; UNKNOWN in a group's row */

    /* See FlightGroup. */
    DUMPED_DESCRIPTION,
    DUMPED_MEMBERS,
    DUMPED_ENTERED,
    DUMPED_FINISHED,
    DUMPED_IS_ON_HOST,

    /* See FlightEntry. */
    DUMPED_OPERATION,
    DUMPED_STATE,
    DUMPED_SEQUENCE,
    DUMPED_PEER,
    DUMPED_BYTES,
    DUMPED_SOURCE
};

extern const char *const flight_state_names[FLIGHT_STATE_COUNT];
