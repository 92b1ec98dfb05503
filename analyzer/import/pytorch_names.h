/* What PyTorch means by the names of its ranges and operators, in whichever profiler's file they stand. */
#pragma once

#include "model/trace.h"

/* The type that the name stands for, or `otherwise`. */
EventType pytorch_event_type(const char *name, EventType otherwise);

/* Whether an operator is a node of the autograd graph, such as MmBackward0. */
bool pytorch_is_backward_node(const char *name);

/* Returns the MemoryEvent.place of a device. `type` is a c10::DeviceType. */
NameId pytorch_place(Trace *trace, int64_t type, int64_t device);
