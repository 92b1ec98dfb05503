/* The first sentences of the default report: how long a step takes, and how busy the GPU is. */
#pragma once

#include "brief/profile.h"
#include "render/render.h"

/* Returns NULL if the run failed, because the failure must come first. The caller frees the result. */
char *brief_opening(const RunProfile *profile, TimeUnit unit);
