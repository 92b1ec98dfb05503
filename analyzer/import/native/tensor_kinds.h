/* Labels allocations with what the shim's census found in them. A label covers the allocation's whole life,
 * so a weight is a parameter from the moment when aten::empty makes it. */
#pragma once

#include "model/trace.h"

typedef struct {
    uint64_t address;
    int64_t time_ns;
    uint32_t label;
} TensorKind;

typedef ARRAY(TensorKind) TensorKinds;

/* The process's memory events may be in any order. This sorts the kinds. */
void tensor_kinds_apply(TensorKinds *kinds, Trace *trace, uint32_t process);
