/* What each allocation is for: its kind, and the phase, module, operator and line that made it.
 *
 * The input states some kinds (see MemoryLabel). The others follow from when the memory is allocated and
 * freed:
 *
 *     made in                          freed              kind
 *     a module's __init__ or to()                         parameters
 *     the backward pass                after that pass    gradients
 *     the optimizer's step             after that step    optimizer
 *     the forward or backward pass                        activations
 *     anything else                                       other */
#pragma once

#include "analysis/rank_analysis.h"

typedef struct {
    const char *module; /* or NULL */
    NameId owner; /* the operator that the program called, such as aten::conv2d, or a function or range */
    NameId source;
    uint32_t kind;  /* MemoryKind */
    uint32_t phase; /* an EventType, or NO_PHASE */
} MemoryUse;

typedef struct MemoryUses {
    ARRAY(MemoryUse) list; /* each once */

    /* These are parallel to the memory events, and about the allocated pool. */
    uint32_t *of_event; /* for an allocation, an index into `list`; otherwise NONE */
    uint32_t *ends;     /* the allocation whose life ends at this event, or NONE */

    ARRAY(MemoryUse)
    of_states; /* parallel to the allocator's states: the use that the memory was asked for */
} MemoryUses;

MemoryUses *memory_uses_find(RankAnalysis *analysis);
void memory_uses_free(MemoryUses *uses);

typedef struct {
    int64_t bytes, allocations;
} HeldMemory;

/* What one place holds for each use. It starts before the first event, and only moves forward. */
typedef struct {
    const Model *model;
    const MemoryUses *uses;
    NameId place;
    size_t next_event;
    HeldMemory *of_uses;
    int64_t of_kinds[MEMORY_KIND_COUNT]; /* That of MEMORY_KIND_UNKNOWN includes `unexplained_bytes`. */
    int64_t totals[POOL_COUNT];          /* the latest, or UNKNOWN */
    int64_t unexplained_bytes;           /* what the total has beyond the allocations of the trace */
} Holdings;

Holdings holdings_new(const Model *model, const MemoryUses *uses, NameId place);
void holdings_free(Holdings *holdings);

/* Takes in the events before this index. */
void holdings_advance(Holdings *holdings, size_t end);

/* The line that has the most of some memory, with the operator and module that have the most at that line. */
typedef struct {
    MemoryUse use;
    HeldMemory held;
    int64_t all_bytes; /* of all lines */
} MemoryHolder;

/* `held` is parallel to the uses. Only those of this kind count, or all for MEMORY_KIND_COUNT. */
MemoryHolder largest_holder(const MemoryUses *uses, const HeldMemory held[], MemoryKind kind);
