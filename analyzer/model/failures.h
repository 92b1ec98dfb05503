/* Tells the failed calls that the program's owner must know of from those that are meant to fail.
 *
 * Libraries ask questions by trying: whether a pointer is the GPU's, whether a module has a kernel, whether
 * peer access is on already. A caching allocator fails to allocate, empties its cache, and tries again. */
#pragma once

#include "model/model.h"

/* Whether a host event is a call that failed, and not on purpose. */
bool model_failure_matters(const Model *model, uint32_t host_event);

/* What an error says about its cause. Summaries store these numbers. */
typedef enum {
    FAILURE_OTHER,
    FAILURE_BAD_ARGUMENT,
    FAILURE_TOO_MANY_REGISTERS,
    FAILURE_NO_CODE,
    FAILURE_OUT_OF_MEMORY,
    FAILURE_DEVICE_FAULT, /* Every later call returns the same error. */
    FAILURE_KIND_COUNT
} FailureKind;

FailureKind model_failure_kind(const Model *model, const HostEvent *call);

/* Returns the name of a failed call's error, or NO_NAME if the trace does not have it. */
static inline NameId model_error_of(const Model *model, const HostEvent *call)
{
    return call->detail == NONE ? NO_NAME : model->trace->details.items[call->detail].error;
}
