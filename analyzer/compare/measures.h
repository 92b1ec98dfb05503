/* A rank's measures: the value of every metric for every name, as a mean per step after a warm-up. One
 * example is the `total_ns` of the kernel "gemm".
 *
 * They are read from the views, which are collected over the steps that follow the warm-up. A summary
 * keeps them for several lengths of warm-up, so that the length can be chosen later. When ranks merge,
 * each measure keeps the value of its worst rank. Only failed calls add up. */
#pragma once

#include "compare/metrics.h"

/* Warm-ups of 0 to LONG_WARMUP - 1 steps have a column each. The last column is for one longer warm-up. */
enum {
    LONG_WARMUP = 5,
    WARMUP_COUNT,
    DEFAULT_WARMUP_STEPS = 1,
    DEFAULT_LONG_WARMUP_STEPS = 10
};

enum {
    MEASURE_TABLE,
    MEASURE_NAME,
    MEASURE_METRIC,
    MEASURE_PER_STEP,  /* 0 if the rank's whole run counts as one step */
    MEASURE_EXEMPTION, /* see exemption_from_cell() */
    MEASURE_VALUES, /* one column for each warm-up; unknown if the thing did not happen after that warm-up */
    MEASURE_COLUMN_COUNT = MEASURE_VALUES + WARMUP_COUNT
};

/* Which of the value columns serves a warm-up of this many steps, counting from 0. */
static inline int warmup_index(int64_t warmup_steps)
{
    return value_min(warmup_steps, LONG_WARMUP);
}

Table *measures_new_table(void);

/* Whether any measure is of this table, such as "kernels". */
bool measures_have_table(const Table *measures, const char *table);

/* Returns one measure after a warm-up, or NAN if there is none. */
double measures_value(Table *measures, const Metric *metric, const char *name, bool per_step,
                      int64_t warmup_steps);

/* Merges a rank's measures into *whole, which may be NULL, and frees them. */
void measures_merge_ranks(Table **whole, Table *rank);

/* `long_warmup_steps` is at least LONG_WARMUP. This changes which steps the model has selected. A model with
 * inferred steps is measured with them and without them, and is left without them; see whole_runs.h. It
 * also makes the rank's breakdown (breakdown.h), which the caller frees. */
Table *measures_collect(Model *model, int64_t long_warmup_steps, Table **breakdown);

/* The views of some stretches of a long trace, from which its measures are read at the end. The first sets
 * are for the stretches that have warm-up steps, after each length of warm-up. */
enum {
    MEASURED_LATER = WARMUP_COUNT, /* the other stretches */
    MEASURED_WHOLE,                /* all of them as if there were no steps, unless those are stated */
    MEASURED_SETS
};

typedef struct {
    int64_t rank;
    bool has_stated_steps;
    Table *of[MEASURED_SETS][VIEW_COUNT];
} MeasuredStretches;

/* These three do what measures_collect() does. The last two free their last and first argument. */
MeasuredStretches *measures_collect_stretch(Model *model, int64_t long_warmup_steps);
void measures_join(MeasuredStretches *whole, MeasuredStretches *later);
Table *measures_of_stretches(MeasuredStretches *measured, Table **breakdown);
