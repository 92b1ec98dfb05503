/* The steps of --step-at, which start at each event whose name matches a pattern. */
#include "base/text.h"
#include "model/steps.h"

#include <stdlib.h>

static void add_match(Model *model, int64_t start_ns, int64_t end_ns, uint32_t host_event)
{
    *array_push(&model->steps) = (Step){.start_ns = start_ns, .end_ns = end_ns, .host_event = host_event};
}

static void add_matches(Model *model, const char *pattern)
{
    const Trace *trace = model->trace;
    bool *matches = memory_new(names_limit(&trace->names), sizeof *matches);
    for (NameId name = 0; name < names_limit(&trace->names); name++)
        matches[name] = text_matches(pattern, model_name(model, name));
    ARRAY_FOR_EACH (event, &trace->host)
        if (matches[event->name] && !(event->flags & HOST_CAPTURED))
            add_match(model, event->start_ns, event->end_ns, event - trace->host.items);
    ARRAY_FOR_EACH (event, &trace->device) {
        uint32_t launch = model->device[event - trace->device.items].launch;
        if (event->type != EVENT_KERNEL || !matches[event->name])
            continue;
        if (launch != NONE)
            add_match(model, trace->host.items[launch].start_ns, trace->host.items[launch].end_ns, launch);
        else if (!(event->flags & DEVICE_UNTIMED))
            add_match(model, event->start_ns, event->start_ns, NONE);
    }
    free(matches);
}

/* For each thread, whether it launches work, and none on a device that `thread` uses. */
static bool *threads_of_other_devices(const Model *model, uint32_t thread)
{
    const Trace *trace = model->trace;
    bool *others = memory_zeroed(trace->threads.count, sizeof *others);
    IdMap used = {0};
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (node->launch == NONE || event->type != EVENT_KERNEL)
            continue;
        others[trace->host.items[node->launch].thread] = true;
        if (trace->host.items[node->launch].thread == thread)
            *id_map_at(&used, trace->streams.items[event->stream].device, 0) = 0;
    }
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE && event->type == EVENT_KERNEL &&
            id_map_get(&used, trace->streams.items[event->stream].device, 0) != NONE)
            others[trace->host.items[node->launch].thread] = false;
    id_map_free(&used);
    return others;
}

/* With a thread for each GPU, each thread has a match in every step. Only those of the first thread are kept.
 * A thread that takes over after that one's last match has steps of its own. */
static void keep_one_thread(Model *model)
{
    const HostEvent *events = model->trace->host.items;
    Step *steps = model->steps.items;
    size_t count = model->steps.count, last = 0, kept = 0;
    if (steps[0].host_event == NONE)
        return;
    uint32_t thread = events[steps[0].host_event].thread;
    for (size_t i = 0; i < count; i++)
        last = steps[i].host_event != NONE && events[steps[i].host_event].thread == thread ? i : last;
    bool *runs_beside = threads_of_other_devices(model, thread),
         *began = memory_zeroed(model->trace->threads.count, sizeof *began);
    int64_t passed_ns =
        UNKNOWN; /* the latest match that was left out; just before a step, it starts that step */
    for (size_t i = 0; i < count; i++) {
        uint32_t own = steps[i].host_event == NONE ? thread : events[steps[i].host_event].thread;
        began[own] |= i < last;
        if (own != thread && runs_beside[own] && began[own]) {
            passed_ns = steps[i].start_ns;
            continue;
        }
        steps[kept] = steps[i];
        if (passed_ns != UNKNOWN &&
            steps[i].start_ns - passed_ns < (passed_ns - steps[kept - 1].start_ns) / 3)
            steps[kept].start_ns = passed_ns;
        passed_ns = UNKNOWN;
        kept++;
    }
    model->steps.count = kept;
    free(runs_beside);
    free(began);
}

/* If the pattern matches no whole name, it is searched for inside names, because a kernel's name includes its
 * arguments. A match that starts inside the previous match does not start a step. That happens when a range
 * launches a kernel of the same name. */
void model_list_matching_steps(Model *model, const char *pattern)
{
    add_matches(model, pattern);
    if (model->steps.count == 0) {
        char *anywhere = memory_format("*%s*", pattern);
        add_matches(model, anywhere);
        free(anywhere);
    }
    if (model->steps.count == 0)
        return;
    model_sort_steps(model);
    keep_one_thread(model);
    Step *steps = model->steps.items;
    size_t kept = 1;
    for (size_t i = 1; i < model->steps.count; i++) {
        if (steps[i].start_ns < steps[kept - 1].end_ns || steps[i].start_ns == steps[kept - 1].start_ns)
            continue;
        steps[kept - 1].end_ns = steps[i].start_ns;
        steps[kept] = steps[i];
        steps[kept].number = kept;
        kept++;
    }
    model->steps.count = kept;
    steps[kept - 1].end_ns = value_max(model->end_ns, steps[kept - 1].start_ns + 1);
}
