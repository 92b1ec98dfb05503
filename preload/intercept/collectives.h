/* What the recording of NCCL's calls and of MPI's shares. */
#pragma once

#include "base/table.h"
#include "intercept/calls.h"

/* Starts the record of the call with this name. All its other fields are set to "unknown". */
void collective_start_record(PendingCall *pending, const char *name);

/* Whether the wrapper with this frame was called by another call that communicates. */
bool inside_collective(const void *frame);
