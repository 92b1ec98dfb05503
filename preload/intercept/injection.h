/* The start and end of CUDA in the process, and of its contexts. */
#pragma once

#include <cuda.h>

/* A wrapped call has returned, and CUDA has not called the recorder in: there is no driver, or no injection.
 */
void injection_after_early_call(int result);

/* Saves the work of a context that the program is about to destroy. See timing_context_ends. */
void injection_context_ends(CUcontext context, int device);
