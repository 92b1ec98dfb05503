/* Lists in the trace the loaded binaries that stacks point into, with what identifies each on disk. */
#pragma once

#include "base/system.h"

/* Writes each binary that holds one of the addresses and is not yet listed. False if one had no room. */
bool objects_define(void *const *addresses, size_t count);

void objects_forget(void);
