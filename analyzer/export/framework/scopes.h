/* Mean times by scope and by operator instance, over all ranks. docs/pytorch.md gives the rules. */
#pragma once

#include "model/model.h"

/* Of the warm-up, and of the rest. */
typedef struct {
    double total_ns[2];
    int64_t samples[2];
    uint64_t last_sample; /* what comes under the same number is added to it */
} Mean;

typedef struct {
    NameId name;
    Mean mean;
} Scope;

/* The operator of this name that comes at one place of each iteration. */
typedef struct {
    NameId name;
    uint32_t number;
} Instance;

/* Empty when zeroed. */
typedef struct {
    Names names;
    ARRAY(Scope) scopes;
    ARRAY(Instance) instances;
    ARRAY(Mean) cells;
    IdMap cell_of; /* by instance and scope */
    IdMap scope_of, instance_of, last_number;
    uint64_t samples;
} ScopeTimes;

void scope_times_add(ScopeTimes *times, const Model *model, int64_t warmup);
void scope_times_free(ScopeTimes *times);
