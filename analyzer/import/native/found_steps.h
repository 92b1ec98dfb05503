/* Turns the steps that the PyTorch shim found into host events. */
#pragma once

#include "model/step_list.h"

/* Only the steps with the highest cause are kept. A step replaces the one before it if their numbers are
 * equal. */
void found_steps_add(FoundSteps *steps, uint32_t cause, FoundStep step);

/* Appends the steps to the trace as host events, unless the process has marked steps itself. It leaves out a
 * step that lasts until a kept time ends, since that is only a part of one. `kept` is in the file's clock. */
void found_steps_place(FoundSteps *steps, Trace *trace, FirstEvents first, const RangeSet *kept,
                       int64_t clock_offset_ns);

/* Appends the evaluations that the shim found. Call it before found_steps_place(). */
void found_evaluations_place(FoundSteps *evaluations, Trace *trace, FirstEvents first);
