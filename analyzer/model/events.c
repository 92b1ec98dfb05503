#include "model/events.h"

const char *event_type_name(EventType type)
{
    static const char *const names[EVENT_TYPE_COUNT] = {
        [EVENT_STEP] = "step",
        [EVENT_DATALOADER] = "dataloader",
        [EVENT_FORWARD] = "forward",
        [EVENT_BACKWARD] = "backward",
        [EVENT_OPTIMIZATION] = "optimization",
        [EVENT_EVALUATION] = "evaluation",
        [EVENT_PYTHON] = "python",
        [EVENT_MODULE] = "module",
        [EVENT_RANGE] = "range",
        [EVENT_COMMUNICATION] = "communication",
        [EVENT_OPERATOR] = "operator",
        [EVENT_OPERATOR_INNER] = "operator_inner",
        [EVENT_INTERNAL] = "internal",
        [EVENT_RUNTIME] = "runtime",
        [EVENT_KERNEL] = "kernel",
        [EVENT_MEMCPY] = "memcpy",
        [EVENT_MEMSET] = "memset",
    };
    return names[type];
}

const char *direction_name(Direction direction)
{
    static const char *const names[DIRECTION_COUNT] = {"unknown", "h2d", "d2h", "d2d", "p2p", "h2h"};
    return names[direction];
}

const char *const memory_kind_names[MEMORY_KIND_COUNT] = {NULL,        "parameters",  "gradients",
                                                          "optimizer", "activations", "other"};
