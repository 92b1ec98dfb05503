/* The modules of a trace, their calls, and the call that each host event is charged to. */
#pragma once

#include "analysis/framework/counting.h"

typedef enum {
    PASS_FORWARD,
    PASS_BACKWARD,
    PASS_COUNT
} Pass;

typedef struct {
    int64_t cpu_ns, device_ns, macs, flops;
    int64_t uncounted; /* calls of operators and modules that have no formula */
} ModuleCost;

typedef struct {
    uint32_t event, module;
    uint32_t caller;             /* a call that precedes it, or NONE */
    ModuleCost cost[PASS_COUNT]; /* with that of the calls that it made */
} ModuleCall;

typedef struct {
    const char *name, *class_name;
    uint32_t parent; /* precedes it; or NONE */
    uint32_t root, depth;
    int64_t parameters;
    bool is_called;
} TreeModule;

typedef struct {
    ARRAY(TreeModule) modules;
    ARRAY(ModuleCall) calls; /* in the order of their starts */
    uint32_t *charged;       /* beside the host events: a call, or NONE */
    Names texts;
} ModuleCalls;

/* With no counting, the costs are times alone. */
ModuleCalls module_calls_of(const Model *model, const Counting *counting);
void module_calls_release(ModuleCalls *calls);

static inline void cost_add(ModuleCost *total, ModuleCost part)
{
    *total = (ModuleCost){value_add(total->cpu_ns, part.cpu_ns), value_add(total->device_ns, part.device_ns),
                          value_add(total->macs, part.macs), value_add(total->flops, part.flops),
                          total->uncounted + part.uncounted};
}
