/* The two halves of model_link_events(). */
#pragma once

#include "model/model.h"

/* A host event that must start earlier, to hold a child that rounding has put before it. */
typedef struct {
    uint32_t event;
    int64_t start_ns;
} EarlierStart;

typedef ARRAY(EarlierStart) EarlierStarts;

/* Fills the host nodes, the thread nodes, the names' types, and each memory node's host event. It also lists
 * the steps and phases that ranges mark. Until model_find_phases() runs, a phase's `step` holds the index of
 * its host event. The caller frees the result. */
EarlierStarts model_build_trees(Model *model);

/* Fills each device node's launch and capture, and lists the transfers. It does not need the trees, so it
 * runs while they are built. */
void model_match_launches(Model *model);
