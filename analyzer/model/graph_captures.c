#include "model/graph_captures.h"

#include "base/hash.h"
#include "model/operators.h"
#include "model/recorded_time.h"

#include <stdlib.h>

uint64_t graph_node_name(const Trace *trace, NameId kernel)
{
    return kernel == NO_NAME
               ? 0
               : hash_bytes(names_text(&trace->names, kernel), names_length(&trace->names, kernel)) | 1;
}

static int by_name_and_event(const void *left, const void *right)
{
    const GraphNodeKey *a = left, *b = right;
    return a->name != b->name ? (a->name < b->name ? -1 : 1) : (a->event > b->event) - (a->event < b->event);
}

void graph_nodes_sort(GraphNodeKeys *nodes)
{
    if (nodes->count > 0)
        qsort(nodes->items, nodes->count, sizeof *nodes->items, by_name_and_event);
}

static bool makes_node(const Model *model, uint32_t index)
{
    const HostEvent *call = &model->trace->host.items[index];
    uint32_t parent = model->host[index].parent;
    return call->type == EVENT_RUNTIME && !(call->flags & HOST_FAILED) &&
           (model_call_kind(model, call) == CALL_LAUNCH || model_name_is(model, call->name, NAME_COPY)) &&
           (parent == NONE || model->trace->host.items[parent].type != EVENT_RUNTIME);
}

static void add_call(GraphCapture *capture, uint32_t index)
{
    const Model *model = capture->model;
    const HostEvent *events = model->trace->host.items;
    *array_push(&capture->calls) = (GraphNodeKey){
        graph_node_name(model->trace, trace_detail_of(model->trace, &events[index]).kernel), index};
    uint32_t owner = model_operator_of(model, index);
    if (capture->size == 0 && owner != NONE &&
        model_name_kind(model, events[owner].name).operator_work == CATEGORY_GEMM)
        capture->size = trace_rows_of_product(model->trace, &events[owner]);
}

/* Any thread may launch into a capture, as the autograd thread does. A call whose work ran was not captured.
 */
static void find_captures(GraphCaptures *captures, const Model *model)
{
    bool *has_work = memory_zeroed(model->trace->host.count, sizeof *has_work);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE)
            has_work[node->launch] = true;
    GraphCapture open = {0};
    MODEL_FOR_EACH (i, event, node, model, host) {
        Mark mark = model_name_kind(model, event->name).mark;
        if (mark == MARK_CAPTURE_BEGINS && !open.model) {
            open = (GraphCapture){.model = model};
        } else if (mark == MARK_CAPTURE_ENDS && open.model) {
            graph_nodes_sort(&open.calls);
            *array_push(&captures->list) = open;
            open = (GraphCapture){0};
        } else if (open.model && !has_work[i] && makes_node(model, i)) {
            add_call(&open, i);
        }
    }
    array_free(&open.calls);
    free(has_work);
}

void graph_captures_add(GraphCaptures *captures, Trace *trace)
{
    Model *model = model_build(trace, &(ModelOptions){.no_inferred_steps = true});
    size_t before = captures->list.count;
    find_captures(captures, model);
    if (captures->list.count > before)
        *array_push(&captures->models) = model;
    else
        model_free(model);
}

void graph_captures_free(GraphCaptures *captures)
{
    ARRAY_FOR_EACH (capture, &captures->list)
        array_free(&capture->calls);
    ARRAY_FOR_EACH (model, &captures->models)
        model_free(*model);
    array_free(&captures->list);
    array_free(&captures->models);
}

static NameId copy_name(const Model *model, NameId name, Trace *trace)
{
    return names_intern(&trace->names, model_name(model, name), names_length(&model->trace->names, name));
}

static void copy_python_frame(const Model *model, NameId name, Trace *trace, NameId copied_name)
{
    uint32_t index = id_map_get(&model->trace->stacks.python_frames, name, 0);
    if (index == NONE)
        return;
    StackFrame frame = model->trace->stacks.frames.items[index];
    frame.function = copy_name(model, frame.function, trace);
    frame.file = copy_name(model, frame.file, trace);
    *id_map_at(&trace->stacks.python_frames, copied_name, 0) = stack_tables_add_frame(&trace->stacks, &frame);
}

static uint32_t copy_inputs(const Model *model, const HostEvent *event, Trace *trace)
{
    HostDetail own = trace_detail_of(model->trace, event), copy = host_detail_empty();
    copy.shape = copy_name(model, own.shape, trace);
    copy.types = copy_name(model, own.types, trace);
    copy.strides = copy_name(model, own.strides, trace);
    copy.values = copy_name(model, own.values, trace);
    return own.shape == NO_NAME ? NONE : trace_shared_detail(trace, &copy);
}

static uint32_t copy_event(const Model *model, const HostEvent *event, Range time, Trace *trace,
                           uint32_t thread)
{
    HostEvent copy = {.start_ns = time.start_ns,
                      .end_ns = time.end_ns,
                      .name = copy_name(model, event->name, trace),
                      .detail = copy_inputs(model, event, trace),
                      .thread = thread,
                      .type = event->type,
                      .flags = event->type == EVENT_RUNTIME ? HOST_CAPTURED : 0};
    if (event->type == EVENT_PYTHON)
        copy_python_frame(model, event->name, trace, copy.name);
    *array_push(&trace->host) = copy;
    return trace->host.count - 1;
}

/* Steps and ranges describe the run that captured, and not the model. */
static bool describes_model(const HostEvent *event)
{
    return event->type != EVENT_STEP && event->type != EVENT_RANGE;
}

void graph_captures_copy(const Model *model, uint32_t copies[], Trace *trace, uint32_t thread)
{
    size_t count = model->trace->host.count;
    /* Each event is 2 ns longer than its children together. The last item is for the roots. */
    int64_t *lengths_ns = memory_zeroed(count + 1, sizeof *lengths_ns),
            *next_ns = memory_new(count + 1, sizeof *next_ns);
    for (size_t i = count; i-- > 0;) {
        lengths_ns[i] += copies[i] != NONE || lengths_ns[i] > 0 ? 2 : 0;
        lengths_ns[value_min(model->host[i].parent, count)] += lengths_ns[i];
    }
    next_ns[count] = value_max(trace_whole_extent(trace).start_ns - lengths_ns[count], 1 - TIME_LIMIT_NS);
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (lengths_ns[i] == 0)
            continue;
        int64_t *start_ns = &next_ns[value_min(node->parent, count)];
        if (describes_model(event))
            copies[i] =
                copy_event(model, event, (Range){*start_ns, *start_ns + lengths_ns[i] - 1}, trace, thread);
        next_ns[i] = *start_ns + 1;
        *start_ns += lengths_ns[i];
    }
    free(lengths_ns);
    free(next_ns);
}
