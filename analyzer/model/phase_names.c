#include "model/phase_names.h"

#include "base/text.h"
#include "internal_step_names.h"
#include "model/function_phases.h"
#include "model/serving_labels.h"
#include "model/stages.h"

#include <stdlib.h>

/* The names of steps are in internal_step_names.h. Each list ends with NULL. */
static const struct {
    EventType type;
    const char *const *words;
} common_names[] = {
    {EVENT_DATALOADER, (const char *const[]){"dataloader", "dataloading", "dataload", "loaddata", "loadbatch",
                                             "getbatch", "nextbatch", NULL}},
    {EVENT_FORWARD, (const char *const[]){"forward", "forwardpass", "fwd", NULL}},
    {EVENT_BACKWARD, (const char *const[]){"backward", "backwardpass", "bwd", "backprop", NULL}},
    {EVENT_OPTIMIZATION, (const char *const[]){"optimization", "optimisation", "optimizer", "optimiser",
                                               "optim", "optimizerstep", "optimstep", "optstep", NULL}},
};

EventType phase_of_common_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(common_names); i++)
        if (kspan_name_spells_any(name, common_names[i].words))
            return common_names[i].type;
    return kspan_is_step_name(name) ? EVENT_STEP : EVENT_RANGE;
}

static const PhaseRule *rule_for(const char *name, const PhaseRules *rules)
{
    ARRAY_FOR_EACH (rule, rules)
        if (text_matches(rule->pattern, name))
            return rule;
    return NULL;
}

bool is_named_as_step(const char *name, const PhaseRules *rules)
{
    const PhaseRule *rule = rule_for(name, rules);
    return (rule && rule->type == EVENT_STEP) || kspan_is_step_name(name);
}

/* If the trace marks its steps explicitly, a range that is merely named "step" stays a range. */
static EventType type_of_range(const char *name, const PhaseRules *rules, bool has_steps)
{
    const PhaseRule *rule = rule_for(name, rules);
    if (rule)
        return rule->type;
    EventType type = phase_of_common_name(name);
    return type == EVENT_STEP && has_steps ? EVENT_RANGE : type;
}

/* Finds which event types occur in the trace. Each thread scans one chunk of the host events. */
typedef struct {
    const Trace *trace;
    size_t count;
    unsigned types[MOST_CHUNKS]; /* for each chunk, one bit for each EventType */
} TypeScan;

static void scan_chunk(void *context, size_t index)
{
    TypeScan *scan = context;
    const HostEvent *events = scan->trace->host.items;
    size_t total = scan->trace->host.count;
    unsigned types = 0;
    for (size_t i = total * index / scan->count, end = total * (index + 1) / scan->count; i < end; i++) {
        memory_read_ahead(&events[i]);
        types |= 1U << events[i].type;
    }
    scan->types[index] = types;
}

/* A rule can keep a serving engine's label as a plain range. */
static void make_labels_steps(Trace *trace, const PhaseRules *rules)
{
    ARRAY_FOR_EACH (event, &trace->host) {
        const char *name = event->type == EVENT_RANGE ? names_text(&trace->names, event->name) : NULL;
        if (name && serving_is_label(name) && !rule_for(name, rules)) {
            event->type = EVENT_STEP;
            event->flags |= HOST_TYPED_BY_NAME;
        }
    }
}

static void name_ranges(Trace *trace, const PhaseRules *rules, bool with_labels)
{
    TypeScan scan = {.trace = trace, .count = chunk_count_for(trace->host.count)};
    parallel_for(scan.count, scan_chunk, &scan);
    unsigned present = 0;
    for (size_t i = 0; i < scan.count; i++)
        present |= scan.types[i];
    if (!(present & 1U << EVENT_RANGE))
        return;

    bool has_steps = present & 1U << EVENT_STEP;
    /* This caches the type of each name. EVENT_TYPE_COUNT means that it is not known yet. */
    uint8_t *types = memory_new(names_limit(&trace->names), 1);
    memset(types, EVENT_TYPE_COUNT, names_limit(&trace->names));
    bool has_labels = false;
    ARRAY_FOR_EACH (event, &trace->host) {
        if (event->type != EVENT_RANGE)
            continue;
        if (types[event->name] == EVENT_TYPE_COUNT) {
            const char *name = names_text(&trace->names, event->name);
            types[event->name] = type_of_range(name, rules, has_steps);
            present |= 1U << types[event->name];
            has_labels |= serving_is_label(name);
        }
        if (types[event->name] != EVENT_RANGE) {
            event->type = types[event->name];
            event->flags |= HOST_TYPED_BY_NAME;
        }
    }
    free(types);
    /* In a program that trains, as in reinforcement learning, generation is a part of a training step. */
    if (has_labels && with_labels && !(present & (1U << EVENT_STEP | 1U << EVENT_OPTIMIZATION)))
        make_labels_steps(trace, rules);
}

void trace_name_phases(Trace *trace, const PhaseRules *rules, bool with_labels)
{
    if (rules->count > 0)
        function_phases_add(trace, rules);
    name_ranges(trace, rules, with_labels);
}

int64_t step_number_in(const char *name)
{
    ServingLabel label;
    if (serving_label_read(name, &label))
        return label.number;
    int64_t number = kspan_step_number(name);
    return number < 0 ? UNKNOWN : number;
}
