/* Mean times by scope and by operator instance, over all ranks. A scope is a user's range or a phase.
 * docs/pytorch.md gives the rules. */
#pragma once

#include "model/model.h"

/* Index 0 of each array is for the warm-up iterations, and index 1 for the others. */
typedef struct {
    double total_ns[2];
    int64_t samples[2];
    uint64_t last_sample; /* Consecutive times with the same sample number add up to one sample. */
} Mean;

typedef struct {
    NameId name;
    Mean mean;
} Scope;

/* One position of an operator in the iteration. For example, the second conv2d of every step is one
 * instance. */
typedef struct {
    NameId name;
    uint32_t number;
} Instance;

/* A zeroed one is empty. */
typedef struct {
    Names names;
    ARRAY(Scope) scopes;
    ARRAY(Instance) instances;
    ARRAY(Mean) cells;
    IdMap cell_of; /* (instance, scope) to an index in `cells` */
    IdMap scope_of, instance_of, last_number;
    uint64_t samples; /* the sample numbers that earlier ranks have used */
} ScopeTimes;

void scope_times_add(ScopeTimes *times, const Model *model, int64_t warmup);
void scope_times_free(ScopeTimes *times);
