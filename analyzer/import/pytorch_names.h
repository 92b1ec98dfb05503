/* Interprets the names that PyTorch gives to ranges and operators. The importers of all formats share
 * this. */
#pragma once

#include "model/trace.h"

/* Returns the event type that the name stands for, such as EVENT_STEP for "ProfilerStep#3", or else
 * `otherwise`. */
EventType pytorch_event_type(const char *name, EventType otherwise);

/* Whether an operator is a node of the autograd graph, such as MmBackward0. */
bool pytorch_is_backward_node(const char *name);

/* Returns the MemoryEvent.place of a device. `type` is a c10::DeviceType. */
NameId pytorch_place(Trace *trace, int64_t type, int64_t device);
