#include "model/memory_owners.h"

NameId model_asking_function(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    uint32_t owner = model_operator_of(model, host_event);
    if (owner == NONE || !trace_is_stack_function(trace, &trace->host.items[owner]))
        return NO_NAME;
    const StackFrame *inner =
        stack_tables_frame_at(&trace->stacks, trace_call_site_of(trace, &trace->host.items[owner]));
    const StackFrame *user = model_user_frame_of(model, host_event);
    return user && user->binary == inner->binary ? user->function : inner->function;
}

NameId model_label_owner(const Model *model, uint32_t label)
{
    MemoryLabel stated = trace_label_at(model->trace, label);
    if (stated.owner != NO_NAME || stated.call_site == NONE)
        return stated.owner;
    return model->lines[stated.call_site].call
               ?: stack_tables_frame_at(&model->trace->stacks, stated.call_site)->function;
}
