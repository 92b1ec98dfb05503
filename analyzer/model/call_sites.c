/* Connects host events to the trace's stacks.
 *
 * A native call has its call site in its detail. Python calls that a profiler wrote as events have none,
 * because their callers are known only once the host trees are built. Their stacks follow from the nesting:
 *
 *     train.py(40): main                    call site A = (main, no caller)
 *       nn.Module: Net_0                    A
 *         model.py(12): forward             call site B = (forward, A)
 *           aten::mm                        B
 *
 * model_add_python_call_sites() adds A and B to the table. To save memory, nothing is stored for each event:
 * model_call_site_of() finds the call site again from the event's ancestors. */
#include "model/model.h"

#include <stdlib.h>

/* Returns NONE unless the event is a call of a Python function. */
static uint32_t python_frame_of(const Trace *trace, const HostEvent *event)
{
    return event->type == EVENT_PYTHON ? id_map_get(&trace->stacks.python_frames, event->name, 0) : NONE;
}

static uint32_t recorded_call_site(const Trace *trace, const HostEvent *event)
{
    return event->detail == NONE ? NONE : trace->details.items[event->detail].call_site;
}

/* Python programs repeat the same calls, so a small cache saves most look-ups in the tables. */
enum {
    CACHED_CALLS = 2048
};

typedef struct {
    NameId name;
    uint32_t caller, call_site;
} CachedCall;

static uint32_t add_python_call(Trace *trace, CachedCall cache[], const HostEvent *event, uint32_t caller)
{
    CachedCall *cached = &cache[(event->name * 0x9e3779b1U + caller) % CACHED_CALLS];
    if (cached->name != event->name || cached->caller != caller || event->name == NO_NAME) {
        uint32_t frame = python_frame_of(trace, event);
        *cached =
            (CachedCall){event->name, caller,
                         frame == NONE ? caller : stack_tables_add_call_site(&trace->stacks, frame, caller)};
    }
    return cached->call_site;
}

void model_add_python_call_sites(Model *model)
{
    Trace *trace = model->trace;
    if (trace->stacks.python_frames.count == 0)
        return;
    uint32_t *call_sites = memory_new(trace->host.count, sizeof *call_sites);
    CachedCall cache[CACHED_CALLS] = {0};
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t caller = node->parent == NONE ? NONE : call_sites[node->parent];
        call_sites[i] = recorded_call_site(trace, event);
        if (call_sites[i] == NONE)
            call_sites[i] =
                event->type == EVENT_PYTHON ? add_python_call(trace, cache, event, caller) : caller;
    }
    free(call_sites);
}

uint32_t model_call_site_of(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    ARRAY(uint32_t) frames = {0}; /* innermost first */
    uint32_t call_site = NONE;
    for (; host_event != NONE && call_site == NONE; host_event = model->host[host_event].parent) {
        const HostEvent *event = &trace->host.items[host_event];
        uint32_t frame = python_frame_of(trace, event);
        call_site = recorded_call_site(trace, event);
        if (call_site == NONE && frame != NONE)
            *array_push(&frames) = frame;
    }
    while (frames.count > 0)
        call_site = stack_tables_find_call_site(&trace->stacks, frames.items[--frames.count], call_site);
    array_free(&frames);
    return call_site;
}

const StackFrame *model_user_frame_of(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    if (trace->stacks.frames.count == 0)
        return NULL;
    for (; host_event != NONE; host_event = model->host[host_event].parent) {
        const HostEvent *event = &trace->host.items[host_event];
        uint32_t python = python_frame_of(trace, event);
        if (python != NONE && trace->stacks.frames.items[python].is_user_code)
            return &trace->stacks.frames.items[python];
        const StackFrame *recorded =
            stack_tables_user_frame(&trace->stacks, recorded_call_site(trace, event));
        if (recorded)
            return recorded;
    }
    return NULL;
}
