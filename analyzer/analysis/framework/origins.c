#include "analysis/framework/origins.h"

#include <stdlib.h>

enum {
    MOST_EQUAL_STARTS = 256
};

static size_t first_starting_at(const Trace *trace, int64_t start_ns)
{
    size_t low = 0, high = trace->host.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (trace->host.items[middle].start_ns < start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Beside the host events: each one's mark, + 1. */
static uint32_t *place_marks(const Trace *trace)
{
    uint32_t *marks = memory_zeroed(trace->host.count, sizeof *marks);
    ARRAY_FOR_EACH (mark, &trace->framework.marks) {
        size_t first = first_starting_at(trace, mark->start_ns);
        for (size_t i = first; i < trace->host.count && i < first + MOST_EQUAL_STARTS; i++) {
            const HostEvent *event = &trace->host.items[i];
            if (event->start_ns != mark->start_ns)
                break;
            if (!marks[i] && event->thread == mark->thread && event->name == mark->name) {
                marks[i] = mark - trace->framework.marks.items + 1;
                break;
            }
        }
    }
    return marks;
}

/* The engine's range around a node ends with the node's name. */
static bool wraps(const Model *model, uint32_t outer, uint32_t node)
{
    const Trace *trace = model->trace;
    if (outer == NONE || trace->host.items[outer].type != EVENT_BACKWARD)
        return false;
    NameId whole = trace->host.items[outer].name, end = trace->host.items[node].name;
    size_t whole_length = names_length(&trace->names, whole), end_length = names_length(&trace->names, end);
    return whole_length > end_length &&
           strcmp(model_name(model, whole) + whole_length - end_length, model_name(model, end)) == 0;
}

/* A leaf's gradient is stored right after the node that computed it, by a node that no operator made. The
 * range around that one is left out, since data-parallel training reduces other modules' gradients in it. */
static bool stores_gradient(const Model *model, uint32_t event)
{
    return wraps(model, model->host[event].parent, event) &&
           strstr(model_name(model, model->trace->host.items[event].name), "AccumulateGrad");
}

uint32_t *origins_find(const Model *model)
{
    const Trace *trace = model->trace;
    uint32_t *origins = memory_new(trace->host.count, sizeof *origins);
    memset(origins, 0xff, trace->host.count * sizeof *origins);
    if (trace->framework.marks.count == 0)
        return origins;
    uint32_t *marks = place_marks(trace);
    uint32_t *latest = memory_new(trace->threads.count, sizeof *latest);
    memset(latest, 0xff, trace->threads.count * sizeof *latest);
    IdMap makers = {0};
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        const AutogradMark *mark = marks[i] ? &trace->framework.marks.items[marks[i] - 1] : NULL;
        uint32_t process = trace->threads.items[event->thread].process, parent = model->host[i].parent;
        if (event->type != EVENT_OPERATOR)
            continue;
        if (stores_gradient(model, i)) {
            origins[i] = latest[event->thread];
        } else if (mark && mark->backward) {
            latest[event->thread] = id_map_get(&makers, process, mark->link);
            origins[wraps(model, parent, i) ? parent : i] = latest[event->thread];
        } else if (mark) {
            *id_map_at(&makers, process, mark->link) = i;
        }
    }
    id_map_free(&makers);
    free(latest);
    free(marks);
    return origins;
}
