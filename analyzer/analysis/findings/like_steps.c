#include "analysis/findings/like_steps.h"

#include "model/serving_steps.h"
#include "table/samples.h"

#include <stdlib.h>

enum {
    SHORT_CONTEXT_TOKENS = 256
};

typedef struct {
    Samples *latencies, *rests, *distances;
    int64_t count, latency_ns, rest_ns, deviation_ns; /* the last three are the medians of the samples */
} StepClass;

typedef ARRAY(StepClass) StepClasses;

/* Returns each step's latency without its GPU work. A collective may only be a wait for another rank. */
static int64_t *rest_times(const Window *window, const Model *model, bool keep_collectives)
{
    int64_t *rests_ns = memory_new(model->steps.count, sizeof *rests_ns);
    for (size_t i = 0; i < model->steps.count; i++)
        rests_ns[i] = window->steps[i].pace.latency_ns;
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->step != NONE && !(keep_collectives && node->category == CATEGORY_COMMUNICATION))
            rests_ns[node->step] = value_max(rests_ns[node->step] - model_device_ns(model, i), 0);
    return rests_ns;
}

static StepKind kind_of(const Model *model, uint32_t step)
{
    return model_label_of(model, step) ? model->serving[step].label.kind : STEP_EVALUATION;
}

/* Each kind runs other kernels, so each has a first step that loads them. */
static void drop_warm_up(Window *window, const Model *model)
{
    int64_t *rests_ns = rest_times(window, model, true);
    Samples *all = NULL, *of_kind[STEP_KIND_COUNT] = {0};
    int64_t counts[STEP_KIND_COUNT] = {0};
    for (size_t i = 0; i < model->steps.count; i++) {
        samples_add_one(&all, rests_ns[i]);
        samples_add_one(&of_kind[kind_of(model, i)], rests_ns[i]);
        counts[kind_of(model, i)]++;
    }
    for (size_t i = 0; i < model->steps.count && window->selected_steps >= LEAST_STEPS_FOR_WARM_UP; i++) {
        StepKind kind = kind_of(model, i);
        if (counts[kind] == 0)
            continue;
        int64_t usual_ns = samples_median(counts[kind] >= LEAST_STEPS_FOR_WARM_UP ? of_kind[kind] : all);
        int64_t excess_ns = rests_ns[i] - usual_ns;
        window->steps[i].analyzed &= !step_is_slow(excess_ns, window->steps[i].pace.latency_ns - excess_ns);
        counts[kind] = 0;
    }
    free(rests_ns);
    free(all);
    for (int kind = 0; kind < STEP_KIND_COUNT; kind++)
        free(of_kind[kind]);
}

static uint32_t class_of(const Model *model, uint32_t step, IdMap *index)
{
    const ServingLabel *label = model_label_of(model, step);
    int doublings = 0;
    for (int64_t context = label ? label->keys / label->requests : 0; context > SHORT_CONTEXT_TOKENS;
         context /= 2)
        doublings++;
    uint32_t *known = id_map_at(index, doublings * STEP_KIND_COUNT + kind_of(model, step),
                                label ? serving_size_class(label).most : 0);
    if (*known == NONE)
        *known = index->count - 1;
    return *known;
}

static StepClasses measure_classes(Window *window, const Model *model, const int64_t rests_ns[])
{
    StepClasses classes = {0};
    IdMap index = {0};
    for (size_t i = 0; i < model->steps.count; i++) {
        WindowStep *step = &window->steps[i];
        step->class = class_of(model, i, &index);
        if (step->class == classes.count)
            *array_push(&classes) = (StepClass){0};
        StepClass *class = &classes.items[step->class];
        class->count += step->analyzed;
        if (step->analyzed) {
            samples_add_one(&class->latencies, step->pace.latency_ns);
            samples_add_one(&class->rests, rests_ns[i]);
        }
    }
    ARRAY_FOR_EACH (class, &classes) {
        class->latency_ns = value_max(samples_median(class->latencies), 0);
        class->rest_ns = value_max(samples_median(class->rests), 0);
    }
    for (size_t i = 0; i < model->steps.count; i++) {
        StepClass *class = &classes.items[window->steps[i].class];
        if (window->steps[i].analyzed)
            samples_add_one(&class->distances, llabs(rests_ns[i] - class->rest_ns));
    }
    ARRAY_FOR_EACH (class, &classes) {
        class->deviation_ns = samples_median(class->distances);
        free(class->latencies);
        free(class->rests);
        free(class->distances);
    }
    id_map_free(&index);
    return classes;
}

void like_steps_mark(Window *window, const Model *model)
{
    drop_warm_up(window, model);
    int64_t *rests_ns = rest_times(window, model, false);
    StepClasses classes = measure_classes(window, model, rests_ns);
    for (size_t i = 0; i < model->steps.count; i++) {
        WindowStep *step = &window->steps[i];
        const StepClass *class = &classes.items[step->class];
        int64_t excess_ns =
            value_min(rests_ns[i] - class->rest_ns, step->pace.latency_ns - class->latency_ns);
        step->usual_ns = class->latency_ns;
        step->outlier = step->analyzed && class->count >= LEAST_STEPS_FOR_OUTLIERS &&
                        step_is_outlier(excess_ns, class->latency_ns, class->deviation_ns);
        window->outliers += step->outlier;
    }
    array_free(&classes);
    free(rests_ns);
}
