/* Puts the measures of all runs side by side. There is one row for each table, name and metric that any run
 * has after its warm-up, with one value for each run. A run that lacks the row has 0 there. */
#pragma once

#include "compare/comparison.h"

typedef struct {
    const Metric *metric; /* NULL if this release does not know it */
    bool left_out;        /* the row is neither judged nor shown */
    Exemption exemption;
    const char *hip_name; /* if the row has the name of a CUDA call, and some runs call it this */
} AlignedRow;

typedef struct {
    JudgeOptions options;
    Table *keys; /* the table, name and metric of each row; the next two arrays have the same order */
    ARRAY(AlignedRow) rows;
    ARRAY(Change) changes;
    ARRAY(double) values;             /* for each row, the baseline runs' values and then the candidate's */
    int64_t fewest_steps, most_steps; /* of any run, after its warm-up */
    bool mixes_vendors;               /* one side calls HIP and the other does not */
} AlignedMetrics;

/* The caller must free the result, even after a failure. */
bool metrics_align(AlignedMetrics *aligned, Comparison *comparison, Error *error);
void aligned_metrics_free(AlignedMetrics *aligned);

/* Returns the row's index, or NONE. */
uint32_t aligned_metrics_find(AlignedMetrics *aligned, const Metric *metric, const char *name);

static inline const char *aligned_name(const AlignedMetrics *aligned, size_t row)
{
    return table_row(aligned->keys, row)[MEASURE_NAME].text;
}
