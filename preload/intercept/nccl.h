/* NCCL's calls, seen through wrappers where the library is shared. */
#pragma once

#include "base/table.h"
#include "intercept/calls.h"

/* Drafts the call of this name, with nothing yet known about it. */
void nccl_draft(Draft *draft, const char *name);
