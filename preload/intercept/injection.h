/* The start and end of CUDA in the process, and of its contexts. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* A call has returned, and none had succeeded before it. If CUDA has not called the recorder in by now, there
 * is no driver, or no injection. */
void injection_after_early_call(int result, bool wrapped);

/* Saves the work of a context that the program is about to destroy. See timing_context_ends. */
void injection_context_ends(CUcontext context, int device);

/* The same, before a release that may or may not be the last. timing_release_ended() must follow. */
void injection_context_may_end(void);
