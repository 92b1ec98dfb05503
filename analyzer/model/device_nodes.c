/* Gives each device event the step and phase of its launch, and decides whether it communicates. The events
 * are split among all cores. */
#include "model/stages.h"
#include "model/steps.h"

typedef struct {
    Model *model;
    size_t first, end;
    int64_t unmatched, skewed, untimed;
    int64_t end_ns, last_step_end_ns;
    bool communicates;
    unsigned categories, traits;
} Chunk;

static void mark_capture(Model *model, uint32_t event)
{
    for (; event != NONE && !(model->host[event].flags & NODE_HOLDS_CAPTURE);
         event = model->host[event].parent)
        model->host[event].flags |= NODE_HOLDS_CAPTURE;
}

/* Decides for a kernel whose own name does not say that it communicates, from the nearest communication event
 * above its launch. NCCL's own calls launch nothing else. A framework's range may stay open while the thread
 * goes on, and may hold the arithmetic that prepares its data. */
static bool is_part_of_collective(const Model *model, NameId kernel, uint32_t event)
{
    for (int level = 0; event != NONE && level < MOST_LEVELS_IN_A_COLLECTIVE; level++) {
        const HostEvent *above = &model->trace->host.items[event];
        if (above->type == EVENT_COMMUNICATION)
            return !model_name_is(model, above->name, NAME_KERNELS_ARE_NAMED) &&
                   (model_name_is(model, above->name, NAME_OF_NCCL) ||
                    !model_name_is(model, kernel, NAME_COMPUTES));
        if (model_name_is(model, above->name, NAME_ATEN))
            return false;
        event = model->host[event].parent;
    }
    return false;
}

static inline void categorize(Chunk *chunk, const DeviceEvent *event, DeviceNode *node)
{
    const Model *model = chunk->model;
    KernelKind kernel = model->name_kinds[event->name].kernel;
    uint32_t owner = model_device_operator(model, node);
    WorkCategory of_operator = owner == NONE
                                   ? CATEGORY_OTHER
                                   : model->name_kinds[model->trace->host.items[owner].name].operator_work;
    node->category = node->communicates ? CATEGORY_COMMUNICATION : work_category_of(of_operator, kernel);
    chunk->categories |= 1U << node->category;
    chunk->traits |= kernel.traits;
}

static void complete_chunk(void *context, size_t index)
{
    static const HostNode no_node = {.phase = NO_PHASE};
    Chunk chunk = ((Chunk *)context)[index];
    const Model *model = chunk.model;
    const Trace *trace = model->trace;
    StepCursor cursor = {.model = model};
    const HostEvent *calls = trace->host.items;
    const HostNode *host = model->host;
    const DeviceEvent *events = trace->device.items;
    DeviceNode *nodes = model->device;
    uint32_t last_step = model->steps.count ? model->steps.count - 1 : NONE - 1;
    for (size_t i = chunk.first; i < chunk.end; i++) {
        const DeviceEvent *event = &events[i];
        DeviceNode *node = &nodes[i];
        memory_read_ahead(event);
        memory_read_ahead(node);
        const HostNode *launch = node->launch == NONE ? &no_node : &host[node->launch];
        const HostNode *capture = node->capture == NONE ? &no_node : &host[node->capture];
        node->step = node->launch == NONE ? step_at_time(&cursor, event->start_ns) : launch->step;
        /* If a graph is launched outside any phase, each of its nodes has the phase in which it was captured.
         */
        node->phase = launch->phase == NO_PHASE ? capture->phase : launch->phase;
        node->communicates = event->type == EVENT_KERNEL &&
                             (model_name_kind(model, event->name).category == KERNEL_COMMUNICATION ||
                              ((launch->flags | capture->flags) & NODE_IN_COMMUNICATION &&
                               (is_part_of_collective(model, event->name, node->launch) ||
                                is_part_of_collective(model, event->name, node->capture))));
        chunk.communicates |= node->communicates;
        node->category = CATEGORY_OTHER;
        if (event->type == EVENT_KERNEL)
            categorize(&chunk, event, node);

        int64_t asked_ns = node->launch == NONE ? event->start_ns : calls[node->launch].start_ns;
        bool is_own = range_holds(trace->stretch.cut, asked_ns) && !(event->flags & DEVICE_LAUNCHED_EARLIER);
        if (node->launch == NONE)
            chunk.unmatched += is_own && !(event->flags & DEVICE_MIGRATION);
        else if (event->start_ns < asked_ns)
            chunk.skewed += is_own;
        if (event->flags & DEVICE_UNTIMED) {
            chunk.untimed += is_own;
            continue;
        }
        chunk.end_ns = value_max(chunk.end_ns, event->end_ns);
        if (node->step == last_step)
            chunk.last_step_end_ns = value_max(chunk.last_step_end_ns, event->end_ns);
    }
    ((Chunk *)context)[index] = chunk;
}

void model_complete_device_nodes(Model *model)
{
    Trace *trace = model->trace;
    Chunk chunks[MOST_CHUNKS];
    size_t events = trace->device.count, count = chunk_count_for(events);
    for (size_t i = 0; i < count; i++)
        chunks[i] = (Chunk){model, events * i / count, events * (i + 1) / count, .end_ns = UNKNOWN,
                            .last_step_end_ns = UNKNOWN};
    parallel_for(count, complete_chunk, chunks);

    int64_t last_step_end_ns = UNKNOWN;
    for (const Chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        trace->health[HEALTH_UNMATCHED_DEVICE_EVENTS] += chunk->unmatched;
        trace->health[HEALTH_CLOCK_SKEW_EVENTS] += chunk->skewed;
        trace->health[HEALTH_UNTIMED_EVENTS] += chunk->untimed;
        model->kernels_communicate |= chunk->communicates;
        model->kernel_categories |= chunk->categories;
        model->kernel_traits |= chunk->traits;
        model->end_ns = value_max(model->end_ns, chunk->end_ns);
        last_step_end_ns = value_max(last_step_end_ns, chunk->last_step_end_ns);
    }
    model_measure_steps(model, last_step_end_ns);
    ARRAY_FOR_EACH (link, &trace->captures)
        mark_capture(model, link->host_event);
}

uint32_t model_kernel_beside(const Model *model, uint32_t device_event, int direction)
{
    enum {
        MOST_PASSED_OVER = 64
    };
    const DeviceEvent *events = model->trace->device.items;
    uint32_t at = device_event + direction;
    for (int passed = 0; at < model->trace->device.count && passed < MOST_PASSED_OVER;
         at += direction, passed++)
        if (events[at].stream == events[device_event].stream && events[at].type == EVENT_KERNEL)
            return at;
    return NONE;
}
