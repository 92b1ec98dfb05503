/* Managed memory moves on demand. A kernel or a thread that touches a page on the other side stalls until the
 * driver has moved it. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/graph/idle_causes.h"

enum {
    STALL_NS,
    GPU_FAULTS,
    TO_DEVICE_BYTES,
    TO_HOST_BYTES
};

static RangeSet time_of_migrations(const FindingContext *context, int64_t numbers[])
{
    const Model *model = context->model;
    RangeSet time = {0};
    numbers[TO_DEVICE_BYTES] = numbers[TO_HOST_BYTES] = 0;
    ARRAY_FOR_EACH (index, &model->transfers) {
        const DeviceEvent *event = &model->trace->device.items[*index];
        if ((event->flags & (DEVICE_MIGRATION | DEVICE_PREFETCH | DEVICE_UNTIMED)) != DEVICE_MIGRATION ||
            range_set_within(&context->window.time, event->start_ns, event->end_ns) == 0)
            continue;
        range_set_add(&time, event->start_ns, event->end_ns);
        int64_t *bytes = &numbers[event->direction == DIRECTION_D2H ? TO_HOST_BYTES : TO_DEVICE_BYTES];
        *bytes = value_add(*bytes, value_max(event->bytes, 0));
    }
    return time;
}

static RangeSet time_of_faults(const FindingContext *context, int64_t numbers[])
{
    RangeSet time = {0};
    numbers[GPU_FAULTS] = 0;
    ARRAY_FOR_EACH (faults, &context->model->trace->page_faults) {
        if (faults->device < 0 ||
            range_set_within(&context->window.time, faults->start_ns, faults->end_ns) == 0)
            continue;
        range_set_add(&time, faults->start_ns, faults->end_ns);
        numbers[GPU_FAULTS] += faults->count;
    }
    return time;
}

/* A fault does not say which kernel caused it, so it is charged to those that ran meanwhile. */
static Hotspot stalled_kernel(const FindingContext *context, const RangeSet *stalls)
{
    const Model *model = context->model;
    Cost cost = {0};
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        int64_t stalled_ns =
            event->type == EVENT_KERNEL ? range_set_within(stalls, event->start_ns, event->end_ns) : 0;
        if (stalled_ns > 0)
            place_times_add(&cost.places, event->name,
                            blamed_source(model, device_node_call(&model->device[i])), stalled_ns);
    }
    Hotspot kernel = cost_hotspot(context, &cost);
    kernel.total_ns = value_max(kernel.total_ns, range_set_length(stalls));
    place_times_free(&cost.places);
    return kernel;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    RangeSet stalls = time_of_migrations(context, facts->numbers),
             faults = time_of_faults(context, facts->numbers);
    range_set_include(&stalls, &faults);
    range_set_keep(&stalls, &context->window.time);
    facts->saving_ns = facts->numbers[STALL_NS] = range_set_length(&stalls);
    bool found = saving_is_significant(context, facts->saving_ns);
    if (found)
        facts->hotspot = stalled_kernel(context, &stalls);
    array_free(&stalls);
    array_free(&faults);
    return found;
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase faults =
        numbers[GPU_FAULTS] > 0
            ? phrase(" The GPU has %s.",
                     phrase_count_per_step(facts, numbers[GPU_FAULTS], "page fault", "page faults").text)
            : (Phrase){0};
    Phrase back =
        numbers[TO_HOST_BYTES] > 0
            ? phrase(", and %s back to the host", phrase_bytes_per_step(facts, numbers[TO_HOST_BYTES]).text)
            : (Phrase){0};
    return memory_format("Managed memory moves on demand, which takes %s: %s to the GPU%s.%s%s",
                         phrase_time_per_step(facts, numbers[STALL_NS]).text,
                         phrase_bytes_per_step(facts, numbers[TO_DEVICE_BYTES]).text, back.text, faults.text,
                         sentence_hotspot(facts, "that time").text);
}

const FindingDefinition page_faults_finding = {
    .tables = {VIEW_unified_memory},
    .test = test,
    .evidence = evidence,
    .advice = "Prefetch the data before the kernel needs it, and do not touch it on the host between "
              "kernels. If it does not fit the GPU's memory, work on a part at a time.",
    .cpp_advice =
        "Call cudaMemPrefetchAsync in the kernel's stream, and mark data that both sides only read with "
        "cudaMemAdviseSetReadMostly.",
};
