/* Finds the step that is running at a given time, for the stages that visit events in order. */
#pragma once

#include "model/model.h"
#include "model/shares.h"

/* The times that it is asked about must not decrease. Steps on different threads may overlap. */
typedef struct {
    const Model *model;
    size_t started;
    uint32_t lasting; /* of the steps that have started, the one that ends last */
} StepCursor;

static inline uint32_t step_at_time(StepCursor *cursor, int64_t time_ns)
{
    const Step *steps = cursor->model->steps.items;
    for (; cursor->started < cursor->model->steps.count && steps[cursor->started].start_ns <= time_ns;
         cursor->started++)
        if (steps[cursor->started].end_ns >= steps[cursor->lasting].end_ns)
            cursor->lasting = cursor->started;
    if (cursor->started == 0)
        return NONE;
    if (time_ns < steps[cursor->started - 1].end_ns)
        return cursor->started - 1;
    return time_ns < steps[cursor->lasting].end_ns ? cursor->lasting : NONE;
}

/* Adds a step at each match of the pattern of --step-at. */
void model_list_matching_steps(Model *model, const char *pattern);

/* Adds steps that each end with an optimizer's step. Returns false if it found none. */
bool model_infer_steps(Model *model);

/* Adds a step for each iteration of the main loop; see loop/main_loop.h. Returns false if it found none.
 * `handover` has what earlier stretches found, and is NULL for a whole trace. */
bool model_find_loop(Model *model, Handover *handover);

/* Sorts the steps by their starts, and then by their host events. There must be at least one. */
void model_sort_steps(Model *model);

/* Adds the step whose range is this host event, and returns its index. */
uint32_t model_add_step(Model *model, uint32_t host_event);
