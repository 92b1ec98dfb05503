/* What the recorder has learned to see since the first release. */
#pragma once

#include "model/model.h"

/* Whether this is the name of a call that the first release did not record. */
bool call_is_newly_recorded(const char *name);

/* Whether the program allocates CUDA arrays, and the trace counts their memory. */
bool model_has_arrays(const Model *model);

/* The length of a whole run for `diff` and `gate`. It leaves out the newly recorded calls at the run's two
 * ends, such as the cudaSetDevice before a program reads its input, so that a stored baseline or budget keeps
 * its meaning. */
int64_t model_compared_span_ns(const Model *model);
