/* Wrappers of NCCL's functions. They see the calls only if NCCL is a shared library; see also
 * nccl_ranges.h. */
#pragma once

#include "base/table.h"
#include "intercept/calls.h"

/* Starts the record of the NCCL call with this name. All its other fields are set to "unknown". */
void nccl_start_record(PendingCall *pending, const char *name);
