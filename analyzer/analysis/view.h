/* A view makes one table, in three stages. First it collects each rank's model into a table of its own. Those
 * tables then merge by the rules of their columns. Last, it derives the columns that cannot merge, such as
 * averages.
 *
 * A view that compares ranks collects nothing. Its conclude() fills its table from the merged tables
 * of internal views. */
#pragma once

#include "model/model.h"
#include "table/table.h"

typedef enum {
#define VIEW(name) VIEW_##name,
#include "analysis/views.def"
#undef VIEW
    VIEW_COUNT
} ViewId;

/* What --by can add to a table's keys. */
typedef enum {
    SPLIT_RANK,
    SPLIT_THREAD,
    SPLIT_DEVICE,
    SPLIT_STREAM,
    SPLIT_STEP,
    SPLIT_SHAPE,
    SPLIT_COUNT
} Split;

#define BY(split) (1U << SPLIT_##split)
#define BY_HOST (BY(THREAD) | BY(STEP))
#define BY_HOST_AND_DEVICE (BY_HOST | BY(DEVICE) | BY(STREAM))

extern const char *const split_names[SPLIT_COUNT];

typedef enum {
    STATISTIC_TOTAL,
    STATISTIC_AVG,
    STATISTIC_MAX,
    STATISTIC_MIN,
    STATISTIC_COUNT
} Statistic;

/* The whole that a share is a fraction of: the time in the selected steps of all ranks. For a rank with no
 * steps it is the whole run. */
typedef struct {
    int64_t shared_ns, steps;
} RunTotals;

typedef struct Tally Tally;
typedef struct RankAnalysis RankAnalysis;
typedef struct MergedTables MergedTables;

typedef struct {
    const char *title;
    const Column *columns;
    int column_count;
    Layout layout;
    unsigned splits;      /* what --by may split it by, besides the rank, which every view allows */
    const char *order[4]; /* the columns that it is sorted by; its keys break ties */
    const char *cpu_order[STATISTIC_COUNT],
        *gpu_order[STATISTIC_COUNT]; /* the columns for --sort cpu-total, gpu-avg... */
    int brief_rows; /* how many rows the default report shows, if brief/selection.c chooses it */
    const char
        *nonzero_columns[2]; /* if set, the default report leaves out rows that are 0 in these columns */
    /* The default report has it only for a snapshot, or a run that ran out of memory. */
    bool explains_memory;
    bool internal;      /* only other code reads it; a user can neither name it nor see it */
    bool only_if_named; /* it has a row for each event, so neither "all" nor a summary has it */
    bool only_measured; /* only metrics read it (compare/metrics.def), so a summary does not store it, and
                           only measures.c collects it */
    /* Its tables for two sets of steps merge into its table for both, which lets `diff` and `gate` collect
     * each step only once. That is not so for a union of times, since the kernels of two steps can overlap.
     */
    bool adds_over_steps;
    uint64_t needs; /* the views that it reads, directly or indirectly, as NEEDS(a) | NEEDS(b) */

    /* The tables of a long trace's stretches merge in the order of time, by default as those of ranks do.
     * These columns add up instead. If merge_stretch() is set, it replaces table_merge(), and frees the part.
     */
    const char *summed_over_time[2];
    void (*merge_stretch)(ViewId id, Table **whole, Table *part);
    void (*finish_stretches)(ViewId id, Table *table);
    bool is_of_the_end; /* Only the last stretch's table is kept. */
    bool needs_steps;   /* In a run with steps, a stretch without any has no rows in it. */

    void (*collect)(Tally *tally, const Model *model);
    void (*conclude)(Table *table,
                     MergedTables *merged); /* fills the empty table, after all ranks have merged */
    void (*derive)(Cell row[], const RunTotals *totals);
    void (*derive_from_all_rows)(Table *table); /* runs after derive() */
} View;

#define NEEDS(name) (UINT64_C(1) << VIEW_##name)
_Static_assert(VIEW_COUNT < 64, "a set of views, with \"all\", fits 64 bits");

#define VIEW_COLUMNS(list) .columns = (list), .column_count = COUNT_OF(list)

const View *view_get(ViewId id);
const char *view_name(ViewId id);

/* Returns VIEW_COUNT if no view has this name. */
ViewId view_named(const char *name);

/* Returns those of the wanted splits that add a column to this view. */
unsigned view_splits(ViewId id, unsigned wanted);

/* Returns an empty table for the view. The columns of the splits come before the view's own. */
Table *view_new_table(ViewId id, unsigned splits);

/* Several views may collect from one RankAnalysis at once, and share what it computes. */
Table *view_collect_from(ViewId id, RankAnalysis *analysis, unsigned splits);
/* The names with ids from `first` to `first + count - 1`. */
typedef struct {
    NameId first;
    uint32_t count;
} NameSlice;

/* Collects only the rows for these names, if the view supports that (see top_rows.c). */
Table *view_collect_slice(ViewId id, RankAnalysis *analysis, unsigned splits, NameSlice slice);

/* Merges the table of a stretch into that of the stretches before it, which may be NULL, and frees it. */
void view_join(ViewId id, Table **whole, Table *part);

/* A View.merge_stretch that keeps the rows of each place's highest peak. */
void view_join_peaks(ViewId id, Table **whole, Table *part);

/* Fills the derived columns of a merged table. */
void view_derive(ViewId id, Table *table, const RunTotals *totals);

/* Returns the cells of a row that the view itself defines. They follow any keys that --by has added. */
Cell *view_own_cells(ViewId id, const Table *table, size_t row);

/* `values` has a number for each row. Replaces each by the sum over all rows that have the same keys for
 * these splits. A split that the table does not have is ignored. */
void view_sum_within(ViewId id, const Table *table, unsigned splits, int64_t values[]);

/* Finds or adds a row that is about the whole run, in the table of a view whose only key is a text. Any key
 * that --by has added, such as the rank, is unknown in that row. */
Cell *view_row_of_run(Table *table, const char *key);

/* These read the merged table of the run view. The first is true for a snapshot, and for a run that ran out
 * of memory. The second is false for snapshots and dumps, which say nothing about speed. */
bool run_is_about_memory(const Table *run);
bool run_has_times(const Table *run);

/* Reads the totals from the merged table of the run view. */
RunTotals run_totals(const Table *run);
