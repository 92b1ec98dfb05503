/* Works out when memory from cuMemCreate is freed. That memory is reference-counted: the handle that
 * cuMemCreate returns, each retained copy of the handle, and each mapping are references. ggml, for
 * example, does this:
 *
 *     cuMemCreate     1 reference
 *     cuMemMap        2
 *     cuMemRelease    1
 *     cuMemUnmap      0, so the memory is freed here, perhaps much later */
#pragma once

#include "kernspan_format.h"
#include "model/trace.h"

/* A call that adds a reference or drops some. */
typedef struct {
    int64_t time_ns;
    uint64_t handle, address, bytes;
    uint32_t thread, order;
    uint8_t type; /* KSPAN_MAP, KSPAN_UNMAP, KSPAN_RETAIN, or KSPAN_FREE for a release */
} ReferenceChange;

typedef ARRAY(ReferenceChange) ReferenceChanges;

/* Sorts one process's changes by time, and adds a free to the trace for each handle that loses its last
 * reference. */
void virtual_memory_add_frees(ReferenceChanges *changes, Trace *trace);
