/* Makes host events of the steps that a framework's shim found. The shim sees a step end in the middle of
 * whatever ranges the program has open, so each step's ends are moved until it nests with them. */
#pragma once

#include "kernspan_framework.h"
#include "model/trace.h"

typedef struct {
    int64_t start_ns, end_ns, number;
    uint32_t thread;
} FoundStep;

/* Empty when zeroed. */
typedef struct {
    ARRAY(FoundStep) list;
    uint32_t cause; /* KspanStepCause, of all in the list */
} FoundSteps;

void found_steps_add(FoundSteps *steps, uint32_t cause, FoundStep step);

/* The process's events are the trace's from `first_event` on. A process that names its own steps keeps those.
 */
void found_steps_place(FoundSteps *steps, Trace *trace, size_t first_event);
