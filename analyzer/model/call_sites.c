/* Connects host events to the trace's stacks.
 *
 * A call or an operator that kernspan recorded may have a call site in its detail, and the events inside it
 * share that. Python calls that a profiler wrote as events have none, because their callers are known only
 * once the host trees are built. Their stacks follow from the nesting:
 *
 *     train.py(40): main                    call site A = (main, no caller)
 *       nn.Module: Net_0                    A
 *         model.py(12): forward             call site B = (forward, A)
 *           aten::mm                        B */
#include "model/model.h"

#include "base/text.h"

/* Python programs repeat the same calls, so a small cache saves most look-ups in the tables. */
enum {
    CACHED_CALLS = 2048,
    MOST_LEVELS_TO_NATIVE_STACK = 4
};

typedef struct {
    NameId name;
    uint32_t caller, call_site;
} CachedCall;

static uint32_t add_python_call(Trace *trace, CachedCall cache[], const HostEvent *event, uint32_t caller)
{
    CachedCall *cached = &cache[(event->name * 0x9e3779b1U + caller) % CACHED_CALLS];
    if (cached->name != event->name || cached->caller != caller || event->name == NO_NAME) {
        uint32_t frame = id_map_get(&trace->stacks.python_frames, event->name, 0);
        *cached =
            (CachedCall){event->name, caller,
                         frame == NONE ? caller : stack_tables_add_call_site(&trace->stacks, frame, caller)};
    }
    return cached->call_site;
}

static bool has_python_frames(const StackTables *stacks)
{
    ARRAY_FOR_EACH (frame, &stacks->frames)
        if (stack_frame_is_python(frame))
            return true;
    return false;
}

/* A native stack without any of the user's code says less than the Python stack around it. */
static uint32_t *find_python_call_sites(const Model *model)
{
    Trace *trace = model->trace;
    uint32_t *call_sites = memory_new(trace->host.count, sizeof *call_sites);
    CachedCall cache[CACHED_CALLS] = {0};
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t caller = node->parent == NONE ? NONE : call_sites[node->parent];
        uint32_t own = trace_call_site_of(trace, event);
        if (own == NONE)
            call_sites[i] =
                event->type == EVENT_PYTHON ? add_python_call(trace, cache, event, caller) : caller;
        else if (caller == NONE || stack_frame_is_python(stack_tables_frame_at(&trace->stacks, own)))
            call_sites[i] = own;
        else
            call_sites[i] = stack_tables_user_frame(&trace->stacks, own) ? own : caller;
    }
    return call_sites;
}

void model_find_call_sites(Model *model)
{
    if (has_python_frames(&model->trace->stacks))
        model->call_sites = find_python_call_sites(model);
    model->lines = user_lines_find(model->trace);
}

uint32_t model_call_site_of(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    if (model->call_sites || trace->stacks.call_sites.count == 0)
        return model->call_sites && host_event != NONE ? model->call_sites[host_event] : NONE;
    uint32_t call_site = NONE;
    for (int level = 0; level < MOST_LEVELS_TO_NATIVE_STACK && host_event != NONE && call_site == NONE;
         level++) {
        if (level > 0 && model_is_user_function(model, host_event))
            return NONE;
        call_site = trace_call_site_of(trace, &trace->host.items[host_event]);
        host_event = model->host[host_event].parent;
    }
    return call_site;
}

char *model_frame_text(const Model *model, uint32_t call_site)
{
    const StackFrame *frame = stack_tables_frame_at(&model->trace->stacks, call_site);
    if (frame->file == NO_NAME)
        return memory_format("%s", model_name(model, frame->function));
    return memory_format("%s (%s:%u)", model_name(model, frame->function),
                         text_file_name(model_name(model, frame->file)), frame->line);
}

const StackFrame *model_user_frame_of(const Model *model, uint32_t host_event)
{
    uint32_t frame = model_line_at(model, model_call_site_of(model, host_event)).frame;
    return frame == NONE ? NULL : &model->trace->stacks.frames.items[frame];
}

bool model_is_user_function(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    const HostEvent *event = host_event == NONE ? NULL : &trace->host.items[host_event];
    if (!event || !trace_is_stack_function(trace, event))
        return false;
    return stack_tables_frame_at(&trace->stacks, trace_call_site_of(trace, event))->is_user_code;
}
