#include "model/serving_steps.h"

#include "model/steps.h"

#include <stdlib.h>

enum {
    MOST_LEVELS_SEARCHED = 256,
    LEAST_WAIT_NS = 1000000,
    USUAL_SILENCES_IN_A_WAIT = 4
};

typedef ARRAY(ServingStep) Labels;

static bool is_label(const Model *model, const HostEvent *event)
{
    return model->name_kinds[event->name].mark == MARK_SERVING_LABEL;
}

static void fill_unknown(int64_t *number, int64_t offered)
{
    *number = *number == UNKNOWN ? offered : *number;
}

static void add_inner_label(ServingLabel *outer, const ServingLabel *inner)
{
    if (inner->kind != outer->kind || inner->requests != outer->requests)
        return;
    fill_unknown(&outer->tokens, inner->tokens);
    fill_unknown(&outer->keys, inner->keys);
    fill_unknown(&outer->pairs, inner->pairs);
}

/* Labels that nest are one. The outermost counts, and the others only add what it lacks. */
static Labels list_labels(const Model *model)
{
    Labels labels = {0};
    uint32_t *latest = memory_new_indexes(model->trace->threads.count);
    MODEL_FOR_EACH (i, event, node, model, host) {
        ServingStep found = {.event = i};
        if (!is_label(model, event) || !serving_label_read(model_name(model, event->name), &found.label))
            continue;
        ServingStep *outer = latest[event->thread] == NONE ? NULL : &labels.items[latest[event->thread]];
        if (outer && event->start_ns < model->trace->host.items[outer->event].end_ns) {
            add_inner_label(&outer->label, &found.label);
        } else {
            latest[event->thread] = labels.count;
            *array_push(&labels) = found;
        }
    }
    free(latest);
    return labels;
}

/* Returns NULL unless the steps are those of the labels: some hold one, and none holds more. */
static ServingStep *give_to_steps(const Model *model, const Labels *labels, bool by_ranges)
{
    ServingStep *serving = memory_new(model->steps.count, sizeof *serving);
    for (size_t i = 0; i < model->steps.count; i++)
        serving[i] = (ServingStep){.event = NONE};
    StepCursor cursor = {.model = model};
    bool has_one = false, has_several = false;
    ARRAY_FOR_EACH (label, labels) {
        const HostEvent *event = &model->trace->host.items[label->event];
        uint32_t step = by_ranges ? model->host[label->event].step : step_at_time(&cursor, event->start_ns);
        if (step == NONE || event->end_ns > model->steps.items[step].end_ns)
            continue;
        has_several |= serving[step].event != NONE;
        has_one = true;
        serving[step] = *label;
    }
    if (has_one && !has_several)
        return serving;
    free(serving);
    return NULL;
}

static bool shows_activity(const Model *model, const HostEvent *event)
{
    CallKind kind = model_call_kind(model, event);
    return call_kind_launches(kind) || (call_kind_may_block(kind) && kind != CALL_POLL) ||
           is_label(model, event) || model->name_kinds[event->name].mark == MARK_SAMPLING ||
           event->type == EVENT_DATALOADER || (event->type == EVENT_STEP && model->trace->run.is_native);
}

/* An idle engine may spin in its own code, but it launches nothing and waits for no GPU. */
static RangeSet active_time(const Model *model)
{
    RangeSet active = {0}, busy = {0};
    ARRAY_FOR_EACH (event, &model->trace->host)
        if (shows_activity(model, event))
            range_set_add(&active, event->start_ns, event->end_ns);
    ARRAY_FOR_EACH (event, &model->trace->device)
        range_set_add(&busy, event->start_ns, event->end_ns);
    range_set_include(&active, &busy);
    range_set_include(&active, &model->trace->pauses);
    array_free(&busy);
    return active;
}

/* Returns the first time without activity in the gap that is at least this long. If there is none, it returns
 * an empty range at the gap's end. */
static Range next_silence(const RangeSet *active, Range gap, int64_t least_ns)
{
    for (int64_t from_ns = gap.start_ns, until_ns; from_ns < gap.end_ns; from_ns = until_ns) {
        until_ns = gap.end_ns;
        if (!range_set_holds(active, from_ns, &until_ns) && until_ns - from_ns >= least_ns)
            return (Range){from_ns, until_ns};
    }
    return (Range){gap.end_ns, gap.end_ns};
}

/* The engine can have been idle before a step only if no request of that step was running. The engines' own
 * labels do not say whether a prefill continues a prompt. */
static bool may_follow_wait(const ServingLabel *label)
{
    if (label->engine == ENGINE_GENERATE)
        return true;
    return label->new_requests == UNKNOWN ? label->decode_requests == 0
                                          : label->new_requests == label->requests;
}

static Range gap_before(const Model *model, const ServingStep *label)
{
    const HostEvent *events = model->trace->host.items;
    return (Range){events[label[-1].event].end_ns, events[label->event].start_ns};
}

/* A wait is much longer than the silence between two steps that have a request in common. */
static int64_t least_wait_ns(const Model *model, const Labels *labels, const RangeSet *active)
{
    ARRAY(int64_t) silences = {0};
    for (size_t i = 1; i < labels->count; i++) {
        Range gap = gap_before(model, &labels->items[i]);
        if (!may_follow_wait(&labels->items[i].label) && gap.start_ns < gap.end_ns)
            *array_push(&silences) = range_set_outside(active, gap.start_ns, gap.end_ns);
    }
    int64_t usual_ns = 0;
    if (silences.count > 0) {
        qsort(silences.items, silences.count, sizeof *silences.items, value_order);
        usual_ns = silences.items[silences.count / 2];
    }
    array_free(&silences);
    return value_max(value_min(usual_ns, TIME_LIMIT_NS / USUAL_SILENCES_IN_A_WAIT) * USUAL_SILENCES_IN_A_WAIT,
                     LEAST_WAIT_NS);
}

/* No time between two calls of generate() is in a step, so there the first silence counts however short it
 * is. */
static void add_waits(RangeSet *waits, const RangeSet *active, Range gap, int64_t first_ns, int64_t least_ns)
{
    for (Range wait = next_silence(active, gap, first_ns); wait.start_ns < wait.end_ns;
         wait = next_silence(active, (Range){wait.end_ns, gap.end_ns}, least_ns))
        range_set_add(waits, wait.start_ns, wait.end_ns);
}

/* Returns the time at which the work of the last step ends. */
static int64_t find_waits(Model *model, const Labels *labels)
{
    Trace *trace = model->trace;
    RangeSet active = active_time(model);
    int64_t least_ns = least_wait_ns(model, labels, &active);
    for (size_t i = 1; i < labels->count; i++) {
        const ServingLabel *label = &labels->items[i].label;
        bool is_generated = label->engine == ENGINE_GENERATE;
        if (is_generated ? label->new_requests > 0 : may_follow_wait(label))
            add_waits(&trace->request_waits, &active, gap_before(model, &labels->items[i]),
                      is_generated ? 1 : least_ns, least_ns);
    }
    Range rest = {trace->host.items[labels->items[labels->count - 1].event].end_ns, TIME_LIMIT_NS};
    int64_t done_ns = next_silence(&active, rest, least_ns).start_ns;
    range_set_include(&trace->pauses, &trace->request_waits);
    array_free(&active);
    return done_ns;
}

/* A step that is only a label lasts until its thread's next step. The pauses shorten it afterwards. */
static bool extend_steps(Model *model, int64_t last_ns)
{
    uint32_t *next_steps = memory_new_indexes(model->trace->threads.count);
    Step *steps = model->steps.items;
    bool extended = false;
    for (size_t i = model->steps.count; i-- > 0;) {
        if (steps[i].host_event == NONE)
            continue;
        uint32_t *next = &next_steps[model->trace->host.items[steps[i].host_event].thread];
        if (model->serving[i].event == steps[i].host_event &&
            model->serving[i].label.engine != ENGINE_GENERATE) {
            int64_t until_ns = *next != NONE                ? steps[*next].start_ns
                               : i + 1 < model->steps.count ? steps[i + 1].start_ns
                                                            : last_ns;
            steps[i].end_ns = value_max(steps[i].end_ns, until_ns);
            extended = true;
        }
        *next = i;
    }
    free(next_steps);
    return extended;
}

static void note_other_steps(Model *model, Engine engine)
{
    char *note =
        memory_format("The trace also has a serving engine's steps. To report those, use --step-at '%s'.",
                      serving_label_pattern(engine));
    trace_add_note(model->trace, note);
    free(note);
}

static bool has_labels(const Model *model)
{
    for (NameId name = 0; name < names_limit(&model->trace->names); name++)
        if (model->name_kinds[name].mark == MARK_SERVING_LABEL)
            return true;
    return false;
}

bool model_find_serving_steps(Model *model, bool by_ranges)
{
    if (model->steps.count == 0 || !has_labels(model))
        return false;
    Labels labels = list_labels(model);
    model->serving = give_to_steps(model, &labels, by_ranges);
    bool extended = model->serving && extend_steps(model, find_waits(model, &labels));
    if (!model->serving && labels.count > 0)
        note_other_steps(model, labels.items[0].label.engine);
    array_free(&labels);
    return extended;
}

void model_forget_serving_steps(Model *model)
{
    range_set_remove(&model->trace->pauses, &model->trace->request_waits);
    model->trace->request_waits.count = 0;
    free(model->serving);
    model->serving = NULL;
}

Engine model_engine(const Model *model)
{
    for (size_t step = 0; model->serving && step < model->steps.count; step++)
        if (model_label_of(model, step))
            return model->serving[step].label.engine;
    return ENGINE_NONE;
}

uint8_t *model_step_kinds(const Model *model)
{
    uint8_t *kinds = memory_new(model->steps.count, sizeof *kinds);
    memset(kinds, STEP_KIND_COUNT, model->steps.count);
    ARRAY_FOR_EACH (span, &model->phases) {
        if (span->step == NONE || span->phase == EVENT_DATALOADER)
            continue;
        bool trains = span->phase == EVENT_BACKWARD || span->phase == EVENT_OPTIMIZATION;
        kinds[span->step] = trains || kinds[span->step] == STEP_TRAINING ? STEP_TRAINING : STEP_EVALUATION;
    }
    for (size_t step = 0; step < model->steps.count; step++)
        if (model_label_of(model, step))
            kinds[step] = model->serving[step].label.kind;
    return kinds;
}

NameId model_serving_batch(const Model *model, uint32_t host_event, ServingBatch *batch)
{
    for (int level = 0; host_event != NONE && level < MOST_LEVELS_SEARCHED; level++) {
        const HostEvent *event = &model->trace->host.items[host_event];
        ServingLabel label;
        if (is_label(model, event) && serving_label_read(model_name(model, event->name), &label) &&
            label.tokens != UNKNOWN && label.keys != UNKNOWN && label.pairs != UNKNOWN) {
            *batch = (ServingBatch){label.tokens, label.keys, label.pairs};
            return event->name;
        }
        host_event = model->host[host_event].parent;
    }
    *batch = (ServingBatch){0};
    return NO_NAME;
}
