/* A run's tables: collected from each rank, merged, and at last derived. */
#pragma once

#include "analysis/view.h"

typedef struct {
    bool views[VIEW_COUNT];
    unsigned splits;
    StepRange steps;
} TableRequest;

/* NULL where a view was not asked for. The run view is always there, since shares rest on it. */
typedef struct {
    Table *of[VIEW_COUNT];
} Tables;

/* Selects the request's steps in the model, and collects its views on all cores. */
Tables tables_collect(Model *model, const TableRequest *request);

/* Moves `part` into `whole`, which may be empty. */
void tables_merge(Tables *whole, Tables *part);
void tables_derive(Tables *tables);
void tables_free(Tables *tables);
