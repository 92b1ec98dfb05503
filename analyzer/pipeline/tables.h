/* A run's tables are collected from each rank, then merged, and then their derived columns are filled. */
#pragma once

#include "analysis/view.h"
#include "model/scalings.h"

typedef struct {
    bool views[VIEW_COUNT];
    unsigned splits;
    StepRange steps;
    Scalings what_if;
    const struct Waiting *waiting; /* for --what-if, from the first reading of the run; otherwise NULL */

    /* If set, this is called for each rank after its views are collected, on any thread. */
    void (*observe)(void *context, RankAnalysis *analysis);
    void *observer;

    /* For each view, how many rows will be shown in its own order, or 0 for all. The other rows are kept too,
     * unless the tables are never merged with those of another rank, now or from a summary. */
    size_t most_rows[VIEW_COUNT];
    bool is_never_merged;

    /* A long trace's tables of steps are thinned, except for these views; see analysis/thinning.h. If
     * `most_steps` is not 0, that is so for any trace with more steps. */
    uint64_t unthinned_views;
    int64_t most_steps;

    bool is_brief; /* It is for the default report; see View.explains_memory. */
} TableRequest;

/* A table is NULL if its view was neither asked for nor needed. The run view is always there, because shares
 * are computed from it. */
typedef struct {
    Table *of[VIEW_COUNT];
} Tables;

/* Returns the set of views that are asked for, or that one of those reads. */
uint64_t tables_needed(const TableRequest *request);

/* Selects the request's steps in the model, and collects its views on all cores. */
Tables tables_collect(Model *model, const TableRequest *request);

/* Moves each table of `part` into that of `whole`, which may be NULL. */
void tables_merge(Table *whole[VIEW_COUNT], Table *part[VIEW_COUNT]);

/* Fills the tables that compare ranks (View.conclude), and then the derived columns. A needed table that
 * is absent counts as empty. */
void tables_derive(Tables *tables);
void tables_free(Tables *tables);
