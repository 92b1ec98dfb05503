/* How long each rank waited for the others in each collective, in a form that leads back to its kernels. */
#pragma once

#include "analysis/rank_analysis.h"

/* From merged tables, by ViewId. NULL if no collective was matched. */
Waiting *waiting_find(Table *const tables[]);
void waiting_free(Waiting *waiting);

/* Beside the model's device events, and to be freed; NULL if none of them is a matched collective's. */
int64_t *waiting_of_kernels(const Waiting *waiting, const Model *model);
