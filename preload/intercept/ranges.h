/* Ranges and marks, from NVTX and from kernspan.h. A range that is a step may open or close the window. */
#pragma once

#include "kernspan.h"
#include "trace/thread.h"

/* Ranges nest within a domain, which is any address. Both give the range's level from 0 among the thread's
 * open ranges; range_pop gives -1 if the domain has none open. A range with no name is not recorded. */
int range_push(const void *domain, KernspanKind kind, const char *name);
int range_pop(const void *domain);

void range_mark(const char *name);

/* A range that need not nest, and may stop on another thread. Its id is not 0. */
uint64_t range_start(const char *name);
void range_stop(uint64_t id);

/* Several threads may each start a range under one new id, and one stop ends them all. */
uint64_t range_new_id(void);
void range_start_shared(uint64_t id, KernspanKind kind, const char *name);

/* From then on a range that is merely named "step" is none, as in the report. */
void ranges_note_explicit_step(void);
