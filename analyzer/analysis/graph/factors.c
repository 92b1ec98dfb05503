#include "analysis/graph/factors.h"

#include "base/text.h"

#include <stdlib.h>

/* Whether each name is that of an event that the rule could cover; to be freed. */
static bool *names_in_reach(const Trace *trace, const Scaling *scaling)
{
    bool *used = memory_zeroed(names_limit(&trace->names), sizeof *used);
    ARRAY_FOR_EACH (event, &trace->host)
        used[event->name] |= scaling->on_host || event->type != EVENT_RUNTIME;
    ARRAY_FOR_EACH (event, &trace->device)
        used[event->name] |= scaling->on_device;
    return used;
}

/* As with --step-at, a pattern that matches no whole name is looked for inside names. */
static bool mark_names(const Model *model, const Scaling *scaling, uint8_t rule, RulePair by_name[])
{
    if (scaling->rank != UNKNOWN && scaling->rank != model->trace->rank)
        return false;
    bool *used = names_in_reach(model->trace, scaling);
    char *anywhere = memory_format("*%s*", scaling->pattern);
    const char *patterns[] = {scaling->pattern, anywhere};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(patterns) && !found; i++) {
        for (NameId name = 0; name < names_limit(&model->trace->names); name++) {
            if (!used[name] || !text_matches(patterns[i], model_name(model, name)))
                continue;
            found = true;
            by_name[name].host = scaling->on_host ? rule : by_name[name].host;
            by_name[name].device = scaling->on_device ? rule : by_name[name].device;
        }
    }
    free(anywhere);
    free(used);
    return found;
}

bool scaling_applies(const Model *model, const Scaling *scaling)
{
    RulePair *by_name = memory_zeroed(names_limit(&model->trace->names), sizeof *by_name);
    bool found = mark_names(model, scaling, 1, by_name);
    free(by_name);
    return found;
}

Factors factors_new(const Model *model, const Scalings *scalings)
{
    const Trace *trace = model->trace;
    Factors factors = {.model = model, .of_rule = {1}};
    factors.by_name = memory_zeroed(names_limit(&trace->names), sizeof *factors.by_name);
    for (size_t i = 0; i < scalings->count; i++) {
        factors.of_rule[i + 1] = scalings->items[i].factor;
        mark_names(model, &scalings->items[i], i + 1, factors.by_name);
    }
    factors.by_host_event = memory_new(trace->host.count, sizeof *factors.by_host_event);
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        RulePair rules = parent == NONE ? (RulePair){0} : factors.by_host_event[parent];
        rules.host = value_max(rules.host, factors.by_name[event->name].host);
        if (event->type != EVENT_RUNTIME)
            rules.device = value_max(rules.device, factors.by_name[event->name].device);
        factors.by_host_event[i] = rules;
    }
    return factors;
}

void factors_free(Factors *factors)
{
    free(factors->by_name);
    free(factors->by_host_event);
}

double factor_of_device(const Factors *factors, uint32_t event)
{
    const DeviceNode *node = &factors->model->device[event];
    uint8_t rule = factors->by_name[factors->model->trace->device.items[event].name].device;
    if (node->launch != NONE)
        rule = value_max(rule, factors->by_host_event[node->launch].device);
    if (node->capture != NONE)
        rule = value_max(rule, factors->by_host_event[node->capture].device);
    return factors->of_rule[rule];
}
