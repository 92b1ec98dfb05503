/* Which ranges are steps, and what their numbers are. --steps needs this while recording. */
#pragma once

#include "internal_step_names.h"

static inline bool step_is_named_so(const char *name)
{
    return kspan_is_step_name(name);
}

/* The number at the end of the name, or -1 if there is none. */
static inline int64_t step_number_in(const char *name)
{
    return kspan_step_number(name);
}
