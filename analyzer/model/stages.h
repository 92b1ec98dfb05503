/* The stages of model_build(), in the order in which they run on a sorted trace. */
#pragma once

#include "model/model.h"

/* Fills the host nodes but for their steps, and each memory node's host event. */
void model_build_trees(Model *model);

/* Fills each device node's launch and capture. Needs no tree. */
void model_match_launches(Model *model);

/* Lists the steps, and gives every node its own. */
void model_find_steps(Model *model, const char *step_at);

/* Lists the phases' spans, inferring the forward pass where the trace asks for that. */
void model_find_phases(Model *model);

/* Gives frees their sizes, and memory events their pools and the totals after them. */
void model_follow_memory(Model *model);
