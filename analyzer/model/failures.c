#include "model/failures.h"

#include "base/text.h"

enum {
    MOST_EVENTS_TO_RETRY = 4096
};

/* These are harmless whoever gets them. A static destructor runs after the runtime has shut down. */
static const char *const HARMLESS[] = {"*PeerAccessAlreadyEnabled", "*PEER_ACCESS_ALREADY_ENABLED",
                                       "cudaErrorCudartUnloading", "CUDA_ERROR_DEINITIALIZED"};

/* A library's query gets one of these for an answer. None of them comes from earlier work on the device. */
static const char *const ANSWERS[] = {
    "*InvalidValue",    "*INVALID_VALUE",   "*NotSupported",     "*NOT_SUPPORTED",    "*NotFound",
    "*NOT_FOUND",       "*NotPermitted",    "*NOT_PERMITTED",    "*InvalidDevice*",   "*INVALID_DEVICE",
    "*INVALID_CONTEXT", "*NOT_INITIALIZED", "*Registered",       "*_REGISTERED",      "*PeerAccess*",
    "*PEER_ACCESS*",    "*CaptureImplicit", "*CAPTURE_IMPLICIT", "*UnsupportedLimit", "*UNSUPPORTED_LIMIT"};

static const struct {
    const char *runtime, *driver;
    FailureKind kind;
} KINDS[] = {
    {"cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE", FAILURE_BAD_ARGUMENT},
    {"cudaErrorInvalidConfiguration", NULL, FAILURE_BAD_ARGUMENT},
    {"cudaErrorLaunchOutOfResources", "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", FAILURE_TOO_MANY_REGISTERS},
    {"cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU", FAILURE_NO_CODE},
    {"cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", FAILURE_OUT_OF_MEMORY},
    {"cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS", FAILURE_DEVICE_FAULT},
    {"cudaErrorIllegalInstruction", "CUDA_ERROR_ILLEGAL_INSTRUCTION", FAILURE_DEVICE_FAULT},
    {"cudaErrorMisalignedAddress", "CUDA_ERROR_MISALIGNED_ADDRESS", FAILURE_DEVICE_FAULT},
    {"cudaErrorLaunchFailure", "CUDA_ERROR_LAUNCH_FAILED", FAILURE_DEVICE_FAULT},
    {"cudaErrorAssert", "CUDA_ERROR_ASSERT", FAILURE_DEVICE_FAULT},
};

FailureKind model_failure_kind(const Model *model, const HostEvent *call)
{
    const char *error = model_name(model, model_error_of(model, call));
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (text_equal(error, KINDS[i].runtime) || text_equal(error, KINDS[i].driver))
            return KINDS[i].kind;
    return FAILURE_OTHER;
}

/* A program in Python makes no CUDA call itself. Code that is compiled into the program, such as Thrust,
 * passes its errors on to it. */
static bool is_made_by_library(const Model *model, uint32_t host_event)
{
    uint32_t call_site = model_call_site_of(model, host_event);
    if (call_site == NONE)
        return model->trace->run.framework != NO_NAME ||
               model_is_aten(model, model_operator_of(model, host_event));
    const StackFrame *frame = stack_tables_frame_at(&model->trace->stacks, call_site);
    return stack_frame_is_python(frame) || is_library_path(model_name(model, frame->binary));
}

/* Whether one of the thread's next two allocations succeeds. */
static bool is_retried(const Model *model, uint32_t host_event)
{
    const HostEvent *failed = &model->trace->host.items[host_event];
    size_t end = value_min(model->trace->host.count, (size_t)host_event + MOST_EVENTS_TO_RETRY);
    int tries = 0;
    for (const HostEvent *next = failed + 1; next < model->trace->host.items + end && tries < 2; next++) {
        if (next->thread != failed->thread || next->name != failed->name)
            continue;
        if (!(next->flags & HOST_FAILED))
            return true;
        tries++;
    }
    return false;
}

static bool is_query(const Model *model, const HostEvent *call)
{
    CallKind kind = model_call_kind(model, call);
    return call->type == EVENT_RUNTIME &&
           (kind == CALL_OTHER || kind == CALL_GRAPH_EDIT || kind == CALL_ALLOCATE) &&
           !model_name_is(model, call->name, NAME_COPY);
}

bool model_failure_matters(const Model *model, uint32_t host_event)
{
    const HostEvent *call = &model->trace->host.items[host_event];
    if (!(call->flags & HOST_FAILED))
        return false;
    const char *error = model_name(model, model_error_of(model, call));
    if (text_matches_any(HARMLESS, COUNT_OF(HARMLESS), error))
        return false;
    if (!is_query(model, call) || !is_made_by_library(model, host_event))
        return true;
    if (model_failure_kind(model, call) == FAILURE_OUT_OF_MEMORY)
        return !is_retried(model, host_event);
    return !text_matches_any(ANSWERS, COUNT_OF(ANSWERS), error);
}
