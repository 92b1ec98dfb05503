/* Handles the start and end of CUDA in the process, and the end of its contexts. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* Call this after each CUDA call until one has succeeded. If CUDA has not called InitializeInjection by then,
 * either there is no driver or injection did not happen, and timing is started or turned off here. */
void injection_after_early_call(int result, bool wrapped);

/* Writes the finished device work before the program destroys a context. timing_context_ends() explains the
 * parameters. */
void injection_context_ends(CUcontext context, int device);

/* Writes the finished device work before the program releases a primary context, which may destroy it. The
 * caller must call timing_release_ended() afterwards. */
void injection_context_may_end(void);
