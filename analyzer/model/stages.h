/* The stages of model_build(), in the order in which they run on a sorted trace. */
#pragma once

#include "base/parallel.h"
#include "model/model.h"

enum {
    MOST_STRETCHES = 8,
    LEAST_STRETCH_EVENTS = 1 << 16
};

/* Into how many stretches, one for each core, a pass over so many events is cut. */
static inline size_t stretch_count(size_t events)
{
    return value_min(value_min(parallel_cores(), MOST_STRETCHES), events / LEAST_STRETCH_EVENTS + 1);
}

/* Fills the host and thread nodes, the names' types, and each memory node's host event. Lists the steps and
 * phases that ranges mark; until model_find_phases(), a phase's `step` holds its host event. */
void model_build_trees(Model *model);

/* Fills each device node's launch and capture, and lists the transfers. Needs no tree. */
void model_match_launches(Model *model);

/* Fills each name's kind. Needs the names' types. */
void model_classify_names(Model *model);

/* Replaces the steps if there is a pattern, and gives each memory node its own. */
void model_find_steps(Model *model, const char *step_at);

/* Gives the phases their steps, and infers the forward pass where the trace asks for that. */
void model_find_phases(Model *model);

/* Gives frees their sizes, and memory events their pools and the totals after them. */
void model_follow_memory(Model *model);

/* Gives each device node its step and phase, and says whether it communicates. */
void model_complete_device_nodes(Model *model);

/* A step lasts until the next starts; the last, until this end of its device work, which may be UNKNOWN. */
void model_measure_steps(Model *model, int64_t last_work_ns);
