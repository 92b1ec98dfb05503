/* Turns the steps that the PyTorch shim found into host events.
 *
 * The shim sees a step end while the program may have any ranges open, but the events of a thread must
 * nest. So the start and the end of each step are moved until it nests with those ranges. If step 3 is
 * found at 100..200 and the range "update" lasts 180..210, then step 3 becomes 100..210, and step 4 starts
 * no earlier than 210. */
#pragma once

#include "kernspan_framework.h"
#include "model/trace.h"

typedef struct {
    int64_t start_ns, end_ns, number;
    uint32_t thread;
} FoundStep;

/* A zeroed FoundSteps is empty. */
typedef struct {
    ARRAY(FoundStep) list;
    uint32_t cause; /* the KspanStepCause of all the steps in the list */
} FoundSteps;

/* The events of the process that is being imported are those of the trace from these indexes on. */
typedef struct {
    size_t host, device;
} FirstEvents;

/* Only the steps with the highest cause are kept. A step replaces the one before it if their numbers are
 * equal. */
void found_steps_add(FoundSteps *steps, uint32_t cause, FoundStep step);

/* Appends the steps to the trace as host events, unless the process has marked steps itself. */
void found_steps_place(FoundSteps *steps, Trace *trace, FirstEvents first);

/* Appends the evaluations that the shim found. Call it before found_steps_place(). */
void found_evaluations_place(FoundSteps *evaluations, Trace *trace, FirstEvents first);

/* These need sorted steps. The first returns the thread's last step that starts before this time. The
 * second returns a step's neighbor on its thread, in the direction 1 or -1. Both return NULL if there is
 * no such step. */
FoundStep *found_step_before(const FoundSteps *steps, uint32_t thread, int64_t time_ns);
FoundStep *found_step_neighbor(const FoundSteps *steps, const FoundStep *step, int direction);
