#include "analysis/framework/counting.h"

#include <math.h>
#include <stdlib.h>

bool counting_is_possible(const Model *model)
{
    ARRAY_FOR_EACH (detail, &model->trace->details)
        if (detail->shape != NO_NAME || detail->flops != UNKNOWN)
            return true;
    return false;
}

static uint32_t apply_formula(Counting *counting, const Model *model, const HostEvent *event)
{
    HostDetail detail =
        event->detail == NONE ? host_detail_empty() : model->trace->details.items[event->detail];
    Work work = {value_max(detail.macs, 0), detail.flops};
    if (work.flops == UNKNOWN) {
        if (event->type == EVENT_MODULE)
            return COUNTS_NOTHING;
        if (!formula_work(model_name(model, event->name), model_name(model, detail.shape),
                          model_name(model, detail.values), &work))
            return UNCOUNTED;
    }
    *array_push(&counting->works) = work;
    return counting->works.count - 1;
}

static void count_outermost(Counting *counting, const Model *model)
{
    IdMap seen = {0};
    ARRAY(uint32_t) answers = {0};
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        if (parent != NONE && (counting->of[parent] == COUNTED_ABOVE || counting_work(counting, parent))) {
            counting->of[i] = COUNTED_ABOVE;
        } else if (event->type == EVENT_OPERATOR || event->type == EVENT_MODULE) {
            uint32_t *index = id_map_at(&seen, (uint64_t)event->type << 32 | event->name, event->detail);
            if (*index == NONE) {
                *index = answers.count;
                *array_push(&answers) = apply_formula(counting, model, event);
            }
            counting->of[i] = answers.items[*index]; // NOLINT(clang-analyzer-core.NullDereference)
        } else {
            counting->of[i] = COUNTS_NOTHING;
        }
    }
    array_free(&answers);
    id_map_free(&seen);
}

enum {
    CALLS_OPERATOR = 1 << 0,
    CALLS_ARITHMETIC = 1 << 1,
};

/* A backward node is a frame around operators, and one that undoes a view may hold none. */
static bool is_frame(const Model *model, uint32_t event)
{
    uint32_t parent = model->host[event].parent;
    return parent != NONE && model->trace->host.items[parent].type == EVENT_BACKWARD &&
           strncmp(model_name(model, model->trace->host.items[event].name), "aten::", strlen("aten::")) != 0;
}

/* What a module does without any operator or child cannot be seen, unless it is known to do nothing. */
static bool may_work_unseen(const Model *model, uint32_t event)
{
    const Trace *trace = model->trace;
    uint32_t detail = trace->host.items[event].detail;
    uint32_t module = detail == NONE ? NONE : trace->details.items[detail].module;
    const char *name = model_name(model, module == NONE ? trace->host.items[event].name
                                                        : trace->framework.modules.items[module].class_name);
    return strncmp(name, "Identity", strlen("Identity")) != 0 &&
           strncmp(name, "Sequential", strlen("Sequential")) != 0;
}

static void find_uncounted(Counting *counting, const Model *model)
{
    uint8_t *below = memory_zeroed(model->trace->host.count, 1);
    for (size_t i = model->trace->host.count; i-- > 0;) {
        uint32_t *own = &counting->of[i], parent = model->host[i].parent;
        EventType type = model->trace->host.items[i].type;
        if (*own == UNCOUNTED && (below[i] & CALLS_ARITHMETIC || is_frame(model, i)))
            *own = COUNTS_NOTHING;
        else if (*own == COUNTS_NOTHING && type == EVENT_MODULE && !below[i] && may_work_unseen(model, i))
            *own = UNCOUNTED;
        const Work *work = counting_work(counting, i);
        if (parent != NONE)
            below[parent] |= below[i] |
                             (type == EVENT_OPERATOR || type == EVENT_MODULE ? CALLS_OPERATOR : 0) |
                             (*own == UNCOUNTED || (work && work->flops > 0) ? CALLS_ARITHMETIC : 0);
    }
    free(below);
}

Counting counting_of(const Model *model)
{
    Counting counting = {.of = memory_new(model->trace->host.count, sizeof *counting.of)};
    count_outermost(&counting, model);
    find_uncounted(&counting, model);
    if (model->trace->captures.count > 0) {
        bool *counted = memory_new(model->trace->host.count, sizeof *counted);
        for (size_t i = 0; i < model->trace->host.count; i++)
            counted[i] = counting.of[i] <= UNCOUNTED;
        counting.replays = replays_of(model, counted);
        free(counted);
    }
    return counting;
}

void counting_release(Counting *counting)
{
    free(counting->of);
    array_free(&counting->works);
    replays_release(&counting->replays);
}

double counting_rate(int64_t flops, int64_t cpu_ns, int64_t device_ns)
{
    int64_t time_ns = device_ns == 0 ? cpu_ns : device_ns;
    return flops > 0 && time_ns > 0 ? 1e9 * flops / time_ns : NAN;
}
