/* The times that the program ran out of memory, and what came of them.
 *
 * One error may fail several calls: PyTorch's allocator tries cudaMalloc, empties its cache, tries again, and
 * only then raises the error. That counts once, and not at all if the second try succeeds. */
#pragma once

#include "model/model.h"

typedef enum {
    OUTCOME_FATAL,     /* The program did no more work. */
    OUTCOME_UNHANDLED, /* A call returned the error, and the program went on without trying again. */
    OUTCOME_CAUGHT,
    OUTCOME_COUNT
} FailureOutcome;

extern const char *const failure_outcome_names[OUTCOME_COUNT];

/* The failures in one place. */
typedef struct {
    uint32_t last; /* an index into Trace.allocator_states */
    int64_t count;
    FailureOutcome outcome; /* of the last */
    /* The program ignored the error of a call that asked for more than the whole GPU. That call is wrong, and
     * memory has not run out. */
    bool is_wrong_call;
} PlaceFailures;

typedef ARRAY(PlaceFailures) AllocationFailures;

/* Covers the selected steps. The caller frees the array. */
AllocationFailures allocation_failures_find(const Model *model);

/* Whether memory is what a report must explain: the trace is a snapshot, or a failure was not caught. */
bool model_is_about_memory(const Model *model);

/* Returns the innermost host event that was open on the state's thread, or NONE. */
uint32_t model_event_around(const Model *model, const AllocatorState *state);

/* Returns how many memory events there are up to this time, and with it. */
size_t model_memory_events_until(const Model *model, int64_t time_ns);

/* Returns the size of a GPU's memory, or UNKNOWN. */
int64_t model_bytes_of_place(const Model *model, NameId name);
