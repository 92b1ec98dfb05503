/* Divides each step of a rank by what its GPU did, and by phase. While a kernel runs, the time belongs to the
 * phase that launched that kernel. While the GPU is idle, it belongs to the phase that the host is in. So the
 * parts add up to the step, and a GPU that is still busy with earlier work does not look idle. */
#pragma once

#include "model/model.h"
#include "page/step_label.h"

#include <stdio.h>

enum {
    STEP_PHASE_COUNT = 6, /* the five phases, and `other` */
    /* The kernels of each phase, collectives, copies, and then the idle time of each phase. */
    STEP_PART_COUNT = 2 * STEP_PHASE_COUNT + 2
};

/* One step, or several neighbours. */
typedef struct {
    StepLabel first, last;
    int64_t steps, parts_ns[STEP_PART_COUNT];
} StepBar;

typedef ARRAY(StepBar) StepBars;

/* Covers the model's selected steps, with at most `most_bars` bars. `timed_count` is that of its Graph. */
StepBars step_phases_make(const Model *model, size_t timed_count, size_t most_bars);

/* Writes {"names": [...], "bars": [[first, last, steps, the mean of each part...], ...]}. */
void step_phases_write(FILE *out, const StepBars *bars);
