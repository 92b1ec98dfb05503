/* Who is not there: ranks with no trace, and ranks that never came to a collective in which the others still
 * wait. */
#pragma once

#include "analysis/ranks/matching.h"

typedef struct {
    int64_t rank;   /* the lowest of them, or UNKNOWN */
    char *evidence; /* to be freed; NULL if there is nothing to say */
} Absence;

/* One rank's trace alone is taken to be all that was meant. */
Absence absences_find_missing(const Matching *matching);

/* For each communicator, the first collective that cannot end. Returns how many it filled. */
size_t absences_find_hangs(const Matching *matching, Absence hangs[], size_t most);
