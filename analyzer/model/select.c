/* Chooses the steps that the views see. It then adds the time of each device event in those steps to the
 * call that launched it, and to that call's ancestors. */
#include "model/select.h"

#include "model/crossing.h"
#include "model/stages.h"

#include <stdlib.h>

static uint32_t common_ancestor(const Model *model, uint32_t a, uint32_t b)
{
    while (a != b && a != NONE && b != NONE) {
        if (a > b)
            a = model->host[a].parent;
        else
            b = model->host[b].parent;
    }
    return a == b ? a : NONE;
}

/* Each core adds time to its own chunk of the host events and skips the others, so no two write the same
 * total. */
typedef struct {
    const Model *model;
    Launched *launched;
    size_t first, count;
} Chunk;

static inline bool holds(Chunk chunk, uint32_t host_event)
{
    return host_event - chunk.first < chunk.count;
}

static inline void charge(Chunk chunk, uint32_t host_event, Launched work)
{
    if (!holds(chunk, host_event))
        return;
    Launched *total = &chunk.launched[host_event];
    total->kernel_ns = value_add(total->kernel_ns, work.kernel_ns);
    total->device_ns = value_add(total->device_ns, work.device_ns);
}

static inline Launched work_of(const DeviceEvent *event)
{
    int64_t duration_ns = event->end_ns - event->start_ns;
    return (Launched){event->type == EVENT_KERNEL ? duration_ns : 0, duration_ns};
}

static void charge_launches(void *context, size_t index)
{
    Chunk chunk = ((const Chunk *)context)[index];
    const Model *model = chunk.model;
    memset(chunk.launched + chunk.first, 0, chunk.count * sizeof *chunk.launched);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if ((!holds(chunk, node->launch) && node->capture == NONE) || !model_counts(model, node))
            continue;
        Launched work = work_of(event);
        charge(chunk, node->launch, work);
        if (node->capture == NONE)
            continue;
        /* A graph's node counts both for the graph's launch and for the code that captured it. An event that
         * encloses both must count it only once. */
        bool names_operator = model->trace->host.items[node->capture].type == EVENT_OPERATOR;
        charge(chunk, names_operator ? node->capture : model->host[node->capture].parent, work);
        charge(chunk, common_ancestor(model, node->launch, node->capture),
               (Launched){-work.kernel_ns, -work.device_ns});
    }
}

/* A range that captured a graph keeps the work of its replays, if that is more than what it launched. */
static void charge_crossing_ranges(Model *model)
{
    Amounts *own = memory_zeroed(model->trace->host.count, sizeof *own);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE && model_counts(model, node))
            amounts_add(&own[node->launch], (Amounts){work_of(event).kernel_ns, work_of(event).device_ns}, 1);
    RangeTotals totals = crossing_totals(model, own);
    ARRAY_FOR_EACH (found, &totals) {
        Launched *launched = &model->launched[found->range];
        if (!(model->host[found->range].flags & NODE_HOLDS_CAPTURE) ||
            found->total.second > launched->device_ns)
            *launched = (Launched){found->total.first, found->total.second};
    }
    array_free(&totals);
    free(own);
}

static void add_up_device_work(Model *model)
{
    free(model->launched);
    if (model->trace->device.count == 0) {
        model->launched = memory_zeroed(model->trace->host.count, sizeof *model->launched);
        return;
    }
    model->launched = memory_new(model->trace->host.count, sizeof *model->launched);
    Chunk chunks[MOST_CHUNKS], whole = {model, model->launched, 0, model->trace->host.count};
    size_t count = chunk_count_for(model->trace->device.count);
    for (size_t i = 0; i < count; i++)
        chunks[i] = (Chunk){model, model->launched, whole.count * i / count,
                            whole.count * (i + 1) / count - whole.count * i / count};
    parallel_for(count, charge_launches, chunks);
    const HostNode *nodes = model->host;
    for (size_t i = whole.count; i-- > 0;)
        if (whole.launched[i].device_ns != 0 || whole.launched[i].kernel_ns != 0)
            charge(whole, nodes[i].parent, whole.launched[i]);
    if (model->ranges_cross)
        charge_crossing_ranges(model);
}

static void choose(Step *step, bool is_asked_for)
{
    step->chosen = is_asked_for && step->share != SHARE_OF_NONE;
    step->selected = is_asked_for && step->share == SHARE_OWN;
}

void model_select(Model *model, StepRange range)
{
    model->whole_run = range.first == WHOLE_RUN.first && range.last == WHOLE_RUN.last;
    ARRAY_FOR_EACH (step, &model->steps)
        choose(step, step->number >= range.first && step->number <= range.last);
    add_up_device_work(model);
}

void model_select_positions(Model *model, size_t first, size_t end)
{
    model->whole_run = model->steps.count == 0;
    for (size_t position = 0; position < model->steps.count; position++)
        choose(&model->steps.items[position], position >= first && position < end);
    add_up_device_work(model);
}

void model_select_later_steps(Model *model, size_t first)
{
    for (size_t position = first; position < model->steps.count; position++)
        choose(&model->steps.items[position], true);
    free(model->launched);
    model->launched = NULL;
}
