/* Steps that no range marks: the PyTorch shim found them, or the model inferred them.
 *
 * Such a step may end while the program has any ranges open. So its start and its end are moved until it
 * nests with those ranges. If step 3 is found at 100..200 and the range "update" lasts 180..210, then step 3
 * becomes 100..210, and step 4 starts no earlier than 210. */
#pragma once

#include "kernspan_framework.h"
#include "model/trace.h"

typedef struct {
    int64_t start_ns, end_ns, number;
    uint32_t thread;
    NameId label; /* of a serving step, or NO_NAME */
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

/* Sorts the steps by thread and start. Returns false if there are none. */
bool step_list_sort(FoundSteps *steps);

/* Makes sorted steps nest with the host events from `first_event` on. Returns the latest end of any event. */
int64_t step_list_nest(FoundSteps *steps, const Trace *trace, size_t first_event);

/* These need sorted steps. The first returns the thread's last step that starts before this time. The
 * second returns a step's neighbor on its thread, in the direction 1 or -1. Both return NULL if there is
 * no such step. */
FoundStep *found_step_before(const FoundSteps *steps, uint32_t thread, int64_t time_ns);
FoundStep *found_step_neighbor(const FoundSteps *steps, const FoundStep *step, int direction);
