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

/* The same for the evaluations that the shim found, which must be placed first. */
void found_evaluations_place(FoundSteps *evaluations, Trace *trace, size_t first_event);

/* Once they are sorted: the thread's last step that starts before this time, and a step's neighbour on its
 * thread in the direction 1 or -1. Both give NULL if there is none. */
FoundStep *found_step_before(const FoundSteps *steps, uint32_t thread, int64_t time_ns);
FoundStep *found_step_beside(const FoundSteps *steps, const FoundStep *step, int direction);
