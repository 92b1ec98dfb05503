/* Works out when the memory of cuMemCreate is freed. It lives for as long as anything holds it: the handle
 * that made it, a retained copy of that handle, or a mapping. ggml, for one, releases the handle right after
 * cuMemMap, and the memory is then freed by a cuMemUnmap much later. */
#pragma once

#include "kernspan_format.h"
#include "model/trace.h"

/* A call that adds a hold or takes some away. */
typedef struct {
    int64_t time_ns;
    uint64_t handle, address, bytes;
    uint32_t thread, order;
    uint8_t type; /* KSPAN_MAP, KSPAN_UNMAP, KSPAN_RETAIN, or KSPAN_FREE for a release */
} HoldChange;

typedef ARRAY(HoldChange) HoldChanges;

/* Takes one process's changes, in any order, and adds a free for each handle that loses its last hold. */
void virtual_memory_add_frees(HoldChanges *changes, Trace *trace);
