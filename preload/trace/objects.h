/* Writes to the trace the executables and shared libraries that stacks point into, with the path, build id,
 * size and modification time that identify each on disk. */
#pragma once

#include "base/system.h"

/* Writes each binary that contains one of the addresses and is not yet in the trace. Returns false if the
 * trace had no room for one. */
bool objects_define(void *const *addresses, size_t count);

void objects_clear_cache(void);
