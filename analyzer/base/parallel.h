/* Spreads independent pieces of work over the cores that the process may use. */
#pragma once

#include <stddef.h>

/* The number of cores in the affinity mask, or KERNSPAN_THREADS if that is set. */
size_t parallel_cores(void);

/* Calls work(context, i) for each i below `count`, starting them in order, and returns when all are done.
 * Calls may nest. An inner call gets only the idle cores, which may be none, so no piece may wait for a later
 * one. */
void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context);
