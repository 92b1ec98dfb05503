/* How long each communication kernel waited for other ranks. --what-if needs this to tell waiting from
 * transfer. */
#pragma once

#include "analysis/rank_analysis.h"

/* `tables` are the merged tables, indexed by ViewId. This returns NULL if no collective was matched. */
Waiting *waiting_find(Table *const tables[]);
void waiting_free(Waiting *waiting);

/* Returns an array that is parallel to the model's device events, or NULL if none of them belongs to a
 * matched collective. The caller frees the result. */
int64_t *waiting_of_kernels(const Waiting *waiting, const Model *model);
