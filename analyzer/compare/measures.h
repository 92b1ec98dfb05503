/* The figures by which runs are compared: amounts per step, after a warm-up. They are taken for several
 * lengths of warm-up at once, so that a summary can serve whichever is asked for later. Ranks merge to their
 * worst. */
#pragma once

#include "model/model.h"
#include "table/table.h"

/* Warm-ups of 0 to LONG_WARMUP - 1 steps each have a column, and one longer warm-up has the last. */
enum {
    LONG_WARMUP = 5,
    WARMUP_COUNT,
    DEFAULT_LONG_WARMUP_STEPS = 10
};

enum {
    MEASURE_TABLE,
    MEASURE_NAME,
    MEASURE_METRIC,
    MEASURE_PER_STEP, /* else it is from a rank with no steps, whose whole run counts as one */
    MEASURE_WAITS,    /* it holds time in a collective */
    MEASURE_LAUNCH,   /* a kernel's "grid ...; block ...; registers ...; shared memory ..." */
    MEASURE_VALUES,   /* one for each warm-up; unknown where the thing did not occur after it */
    MEASURE_COLUMN_COUNT = MEASURE_VALUES + WARMUP_COUNT
};

Table *measures_new_table(void);

/* Selects the whole run in the model. */
Table *measures_collect(Model *model, int64_t long_warmup_steps);
