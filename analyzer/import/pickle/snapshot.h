/* Turns PyTorch's memory snapshot into memory events. The docstring of torch.cuda.memory._snapshot() is its
 * schema.
 *
 * A snapshot has the allocator's last state, and a history that may begin late. Whatever the history frees
 * without having allocated it, or leaves in the last state without having allocated it, was there before. */
#pragma once

#include "import/pickle/frames.h"

/* A series of allocations with the same purpose. */
typedef struct {
    int64_t start_ns, end_ns;
    StackPurpose purpose;
} PurposeRun;

typedef ARRAY(PurposeRun) PurposeRuns;

bool snapshot_is_in(Pickle *pickle);
bool snapshot_read(Pickle *pickle, const ImportLimits *limits, Trace *trace, Error *error);

/* snapshot_steps.c. The first is called for each allocation and each free of a device, in order. The second
 * adds the device's phases to a thread, and its steps if `with_steps` is set. */
void purpose_runs_add(PurposeRuns *runs, int64_t time_ns, StackPurpose purpose, bool allocates);
void purpose_runs_write(const PurposeRuns *runs, int64_t end_ns, bool with_steps, Trace *trace,
                        uint32_t thread);
