/* Records ranges and marks from NVTX and from kernspan.h. With --steps, a range that is a step may open or
 * close the window. */
#pragma once

#include "kernspan.h"
#include "trace/thread.h"

/* Ranges nest within a domain, which is identified by any address. Both functions return the range's depth
 * among the thread's open ranges, starting at 0. range_pop() returns -1 if the domain has no open range. A
 * range whose name is NULL is not recorded. */
int range_push(const void *domain, KernspanKind kind, const char *name);
int range_pop(const void *domain);

void range_mark(const char *name);

/* Starts a range that need not nest, and that another thread may stop. Returns its id, which is never 0. */
uint64_t range_start(const char *name);
void range_stop(uint64_t id);

/* Several threads may each start a range with the same id from range_new_id(). One range_stop() then ends
 * them all. */
uint64_t range_new_id(void);
void range_start_shared(uint64_t id, KernspanKind kind, const char *name);

/* Notes that the program marks its steps explicitly. From then on, a range is not a step just because it is
 * named "step". The report uses the same rule. */
void ranges_note_explicit_step(void);
