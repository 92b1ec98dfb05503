/* A path's time, added up by name. */
#pragma once

#include "analysis/graph/path.h"

typedef struct {
    NameId name; /* on the host, of the operator or range to blame */
    PathPart part;
    uint8_t phase; /* data loading or evaluation, each of which is one entry; else NO_PHASE */
    int64_t path_ns;
} ProfileEntry;

typedef ARRAY(ProfileEntry) Profile;

/* Longest first. */
Profile profile_of(const Graph *graph, PathSpan span);
const char *profile_label(const Model *model, const ProfileEntry *entry);
