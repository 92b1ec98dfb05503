#include "import/pytorch_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *prefix;
    EventType type;
} MARKS[] = {
    {"ProfilerStep#", EVENT_STEP},
    {"enumerate(DataLoader)#", EVENT_DATALOADER},
    {"enumerate(DataPipe)#", EVENT_DATALOADER},
    {"DistributedDataParallel.forward", EVENT_FORWARD},
    {"FullyShardedDataParallel.forward", EVENT_FORWARD},
    {"DataParallel.forward", EVENT_FORWARD},
    {"autograd::engine::evaluate_function: ", EVENT_BACKWARD},
    {"Optimizer.step#", EVENT_OPTIMIZATION},
    {"Optimizer.zero_grad#", EVENT_OPTIMIZATION},
    {"nccl:", EVENT_COMMUNICATION},
    {"gloo:", EVENT_COMMUNICATION},
    {"xccl:", EVENT_COMMUNICATION},
    {"ucc:", EVENT_COMMUNICATION},
    {"mpi:", EVENT_COMMUNICATION},
};

EventType pytorch_event_type(const char *name, EventType otherwise)
{
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        if (*name != *MARKS[i].prefix)
            continue;
        size_t length = strlen(MARKS[i].prefix);

        /* "nccl::x" is C++, not a mark. */
        if (strncmp(name, MARKS[i].prefix, length) == 0 && name[length] != ':')
            return MARKS[i].type;
    }
    return otherwise;
}

bool pytorch_is_backward_node(const char *name)
{
    static const char SUFFIX[] = "Backward";
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return (length > strlen(SUFFIX) &&
            strncmp(name + length - strlen(SUFFIX), SUFFIX, strlen(SUFFIX)) == 0) ||
           strcmp(name, "torch::autograd::AccumulateGrad") == 0 ||
           strcmp(name, "torch::autograd::CopyBackwards") == 0 ||
           strcmp(name, "torch::autograd::CopySlices") == 0;
}

NameId pytorch_place(Trace *trace, int64_t type, int64_t device)
{
    enum {
        CPU = 0,
        CUDA = 1,
        HIP = 6,
        XPU = 12
    };
    if (type == CPU)
        return trace_place(trace, place_on_host(PLACE_CPU));
    if (type == CUDA || type == HIP || type == XPU)
        return trace_place(trace, place_on_gpu(device));
    char text[64];
    snprintf(text, sizeof text, "type%" PRId64 ":%" PRId64, type, device);
    return trace_place_named(trace, names_add(&trace->names, text));
}
