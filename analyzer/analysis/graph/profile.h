/* A path's time, added up by name. */
#pragma once

#include "analysis/graph/path.h"

typedef struct {
    NameId name; /* on the host, of the operator or range to blame */
    Part part;
    bool loads_data;
    int64_t path_ns;
} ProfileEntry;

typedef ARRAY(ProfileEntry) Profile;

/* Longest first. */
Profile profile_of(const Graph *graph, PathSpan span);
const char *profile_label(const Model *model, const ProfileEntry *entry);
