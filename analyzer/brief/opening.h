/* The first sentences of the default report: how long a step takes, and how busy the GPU is. */
#pragma once

#include "brief/profile.h"
#include "render/render.h"

/* Returns NULL if a finding is about a failure, because that must come first. The caller frees the result. */
char *brief_opening(const RunProfile *profile, TimeUnit unit);
