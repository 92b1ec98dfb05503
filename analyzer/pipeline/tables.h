/* A run's tables: collected from each rank, merged, and at last derived. */
#pragma once

#include "analysis/view.h"
#include "model/scalings.h"

typedef struct {
    bool views[VIEW_COUNT];
    unsigned splits;
    StepRange steps;
    Scalings what_if;
    const struct Waiting *waiting; /* for what_if, from an earlier reading of the run; or NULL */

    /* If set, is shown each rank once its views are collected, on any thread. */
    void (*observe)(void *context, RankAnalysis *analysis);
    void *observer;

    /* Of each view, how many rows will be shown in its own order, or 0. A lone rank need not keep the rest.
     */
    size_t most_rows[VIEW_COUNT];
} TableRequest;

/* NULL where a view was neither asked for nor needed. The run view is always there, since shares rest on it.
 */
typedef struct {
    Table *of[VIEW_COUNT];
} Tables;

/* NEEDS() of each view that is asked for, or that serves one. */
uint64_t tables_needed(const TableRequest *request);

/* Selects the request's steps in the model, and collects its views on all cores. */
Tables tables_collect(Model *model, const TableRequest *request);

/* Moves each table of `part` into that of `whole`, which may be NULL. */
void tables_merge(Table *whole[VIEW_COUNT], Table *part[VIEW_COUNT]);

/* Fills the concluded tables and the derived columns. A needed table that is absent counts as empty. */
void tables_derive(Tables *tables);
void tables_free(Tables *tables);
