/* A breakdown of a critical path: its time, added up by part and by name. */
#pragma once

#include "analysis/graph/path.h"

typedef struct {
    NameId name; /* for host time, the name from blamed_name() */
    PathPart part;
    uint8_t phase; /* data loading and evaluation get one entry each; all others have NO_PHASE */
    int64_t path_ns;
} BreakdownEntry;

typedef ARRAY(BreakdownEntry) PathBreakdown;

/* Returns the entries, longest first. The caller frees the array. */
PathBreakdown path_breakdown_of(const Graph *graph, PathSpan span);

/* Takes the times of `other` from the matching entries, and sorts the entries again. */
void path_breakdown_subtract(PathBreakdown *breakdown, const PathBreakdown *other);
