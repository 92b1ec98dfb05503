#include "analysis/graph/factors.h"

#include "base/sorted.h"
#include "base/text.h"

#include <stdlib.h>

/* Returns, for each name, whether an event that the rule could cover has it. The caller frees the result. */
static bool *find_eligible_names(const Trace *trace, const Scaling *scaling)
{
    bool *eligible = memory_zeroed(names_limit(&trace->names), sizeof *eligible);
    ARRAY_FOR_EACH (event, &trace->host)
        eligible[event->name] |= scaling->on_host || event->type != EVENT_RUNTIME;
    ARRAY_FOR_EACH (event, &trace->device)
        eligible[event->name] |= scaling->on_device;
    return eligible;
}

static bool applies_to_rank(const Model *model, const Scaling *scaling)
{
    return scaling->rank == UNKNOWN || scaling->rank == model->trace->rank;
}

static bool matches_phase(const Model *model, const Scaling *scaling)
{
    if (scaling->phase != NO_PHASE && applies_to_rank(model, scaling))
        ARRAY_FOR_EACH (span, &model->phases)
            if (span->phase == scaling->phase)
                return true;
    return false;
}

static void mark(RulePair *rules, const Scaling *scaling, uint8_t rule)
{
    *rules = (RulePair){scaling->on_host ? rule : rules->host, scaling->on_device ? rule : rules->device};
}

/* As with --step-at, a pattern that matches no whole name is tried again as a substring. */
static bool mark_names(const Model *model, const Scaling *scaling, uint8_t rule, RulePair by_name[])
{
    if (!applies_to_rank(model, scaling))
        return false;
    bool *eligible = find_eligible_names(model->trace, scaling);
    char *anywhere = memory_format("*%s*", scaling->pattern);
    const char *patterns[] = {scaling->pattern, anywhere};
    bool found = matches_phase(model, scaling);
    for (size_t i = 0; i < COUNT_OF(patterns) && (i == 0 || !found); i++) {
        for (NameId name = 0; name < names_limit(&model->trace->names); name++) {
            if (!eligible[name] || !text_matches(patterns[i], model_name(model, name)))
                continue;
            found = true;
            mark(&by_name[name], scaling, rule);
        }
    }
    free(anywhere);
    free(eligible);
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
    RulePair by_phase[EVENT_TYPE_COUNT] = {0};
    for (size_t i = 0; i < scalings->count; i++) {
        if (matches_phase(model, &scalings->items[i]))
            mark(&by_phase[scalings->items[i].phase], &scalings->items[i], i + 1);
        factors.of_rule[i + 1] = scalings->items[i].factor;
        mark_names(model, &scalings->items[i], i + 1, factors.by_name);
    }
    factors.by_host_event = memory_new(trace->host.count, sizeof *factors.by_host_event);
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        RulePair rules = parent == NONE ? (RulePair){0} : factors.by_host_event[parent];
        rules.host = value_max(rules.host, by_phase[model->host[i].phase].host);
        rules.device = value_max(rules.device, by_phase[model->host[i].phase].device);
        rules.host = value_max(rules.host, factors.by_name[event->name].host);
        if (event->type != EVENT_RUNTIME)
            rules.device = value_max(rules.device, factors.by_name[event->name].device);
        factors.by_host_event[i] = rules;
    }
    ARRAY_FOR_EACH (span, &model->phases)
        if (by_phase[span->phase].host)
            *array_push(&factors.phases) = (ScaledPhase){span, by_phase[span->phase].host};
    return factors;
}

void factors_free(Factors *factors)
{
    free(factors->by_name);
    free(factors->by_host_event);
    array_free(&factors->phases);
}

double factor_of_host(const Factors *factors, uint32_t event, int64_t time_ns, int64_t *until_ns)
{
    if (factors->of_host_event)
        return event == NONE ? 1 : factors->of_host_event[event];
    uint8_t rule = event == NONE ? 0 : factors->by_host_event[event].host;
    const ScaledPhase *phases = factors->phases.items;
    size_t started = PARTITION_POINT(at, 0, factors->phases.count, phases[at].span->start_ns <= time_ns);
    if (started < factors->phases.count)
        *until_ns = value_min(*until_ns, phases[started].span->start_ns);
    const PhaseSpan *span = started ? phases[started - 1].span : NULL;
    if (span && time_ns < span->end_ns && event != NONE &&
        factors->model->trace->host.items[event].thread == span->thread) {
        *until_ns = value_min(*until_ns, span->end_ns);
        rule = value_max(rule, phases[started - 1].rule);
    }
    return factors->of_rule[rule];
}

double factor_of_device(const Factors *factors, uint32_t event)
{
    if (factors->of_device_event)
        return factors->of_device_event[event];
    const DeviceNode *node = &factors->model->device[event];
    uint8_t rule = factors->by_name[factors->model->trace->device.items[event].name].device;
    if (node->launch != NONE)
        rule = value_max(rule, factors->by_host_event[node->launch].device);
    if (node->capture != NONE)
        rule = value_max(rule, factors->by_host_event[node->capture].device);
    return factors->of_rule[rule];
}
