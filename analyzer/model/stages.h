/* The stages of model_build(), in the order in which they run on a sorted trace. */
#pragma once

#include "base/parallel.h"
#include "model/model.h"

enum {
    MOST_CHUNKS = 8,
    LEAST_CHUNK_EVENTS = 1 << 16
};

/* The number of chunks, one for each core, into which a pass over this many events is split. */
static inline size_t chunk_count_for(size_t events)
{
    return value_min(value_min(parallel_cores(), MOST_CHUNKS), events / LEAST_CHUNK_EVENTS + 1);
}

/* Builds the trees and matches the launches; see link.h. It may move events, and keeps them sorted. */
void model_link_events(Model *model);

/* Fills each name's kind. Needs the names' types. */
void model_classify_names(Model *model);

/* Replaces the steps if --step-at gave a pattern, or infers them if there are none. It also ends them at
 * pauses, counts their rounds, and gives each memory node its step. */
void model_find_steps(Model *model, const ModelOptions *options);

/* Gives the phases their steps, and infers the forward pass where the trace asks for that. */
void model_find_phases(Model *model);

/* Pairs each free with its allocation, and gives each memory event its pools and the totals after it. */
void model_follow_memory(Model *model);

/* Gives each device node its step and phase, and says whether it communicates. */
void model_complete_device_nodes(Model *model);

/* Decides the step of each device event whose launch is not in the trace. Until then, such an event has the
 * step in which it ran. */
void model_place_unlaunched_work(Model *model);

/* Sets NODE_WORK_MISSING, and counts the launches whose work was lost. Adds a note if launches were lost. */
void model_find_missing_work(Model *model);

/* Sets each step's wall time, which lasts until the next step starts. The last step, and the last before a
 * pause, lasts until its device work ends. For the very last that is at `last_work_ns`, which may be UNKNOWN.
 */
void model_measure_steps(Model *model, int64_t last_work_ns);

/* Does the same, and reads the end of each step's work from the device nodes. */
void model_measure_steps_by_nodes(Model *model);
