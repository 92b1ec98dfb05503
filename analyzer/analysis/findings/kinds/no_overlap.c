/* Large copies and kernels take turns, although a GPU has copy engines that work beside its kernels. A copy
 * from pageable memory cannot overlap, and has a finding of its own. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/graph/idle_causes.h"

enum {
    BYTES,
    COPY_NS,
    EXPOSED_NS,      /* of the copies, while no kernel runs */
    SEVERAL_STREAMS, /* 1 if the copies are in several streams already */
    KERNELS_NS       /* of the kernels, while no copy runs */
};

/* Without steps, a few copies are probably the program's input and its result. */
enum {
    MOST_SETUP_COPIES = 7
};

static bool is_large_copy(const FindingContext *context, uint32_t index)
{
    const Model *model = context->model;
    return work_kind_of(model, index) == WORK_LARGE_COPY &&
           window_contains(&context->window, model->device[index].step,
                           model->trace->device.items[index].start_ns);
}

/* With several GPUs, a kernel on any of them counts as overlap. */
static void measure(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    RangeSet kernels = {0}, copies = {0};
    uint32_t uploads = NONE, downloads = NONE; /* the stream of the latest of each */
    facts->numbers[SEVERAL_STREAMS] = false;
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        if (event->type == EVENT_KERNEL)
            range_set_add(&kernels, event->start_ns, event->end_ns);
        if (!is_large_copy(context, i))
            continue;
        range_set_add(&copies, event->start_ns, event->end_ns);
        uint32_t *stream = event->direction == DIRECTION_H2D ? &uploads : &downloads;
        facts->numbers[SEVERAL_STREAMS] |=
            *stream != NONE && *stream != event->stream &&
            context->graph->first_streams[*stream] == context->graph->first_streams[event->stream];
        *stream = event->stream;
    }
    range_set_keep(&kernels, &context->window.time);
    Cost exposed = {0};
    ARRAY_FOR_EACH (index, &model->transfers) {
        const DeviceEvent *event = &model->trace->device.items[*index];
        uint32_t call = device_node_call(&model->device[*index]);
        if (*index < context->graph->timed_count && is_large_copy(context, *index))
            place_times_add(&exposed.places, blamed_name(model, call), blamed_source(model, call),
                            range_set_outside(&kernels, event->start_ns, event->end_ns));
    }
    int64_t both_ns = range_set_overlap(&kernels, &copies);
    facts->numbers[COPY_NS] = range_set_length(&copies);
    facts->numbers[EXPOSED_NS] = facts->numbers[COPY_NS] - both_ns;
    facts->numbers[KERNELS_NS] = range_set_length(&kernels) - both_ns;
    facts->hotspot = cost_hotspot(context, &exposed);
    place_times_free(&exposed.places);
    array_free(&kernels);
    array_free(&copies);
}

/* In a program with several streams, work in the default stream is the usual reason. Returns its line, or
 * NULL. */
static const char *line_in_default_stream(const FindingContext *context)
{
    const Model *model = context->model;
    for (size_t i = context->graph->timed_count; i-- > 0;) {
        const DeviceEvent *event = &model->trace->device.items[i];
        if (model->trace->streams.items[event->stream].is_default &&
            window_contains(&context->window, model->device[i].step, event->start_ns))
            return model_name_or_null(model, blamed_source(model, device_node_call(&model->device[i])));
    }
    return NULL;
}

/* A pipeline has its first and its last copy exposed, so most of the copies must be. */
static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.work[WORK_LARGE_COPY];
    bool repeats = facts->steps > 0 ? cost->count * 2 >= facts->steps : cost->count > MOST_SETUP_COPIES;
    if (!repeats || !saving_is_significant(context, cost->path_ns))
        return false;
    measure(context, facts);
    const int64_t *numbers = facts->numbers;
    facts->numbers[BYTES] = cost->bytes;
    if (numbers[SEVERAL_STREAMS] && facts->language == LANGUAGE_CPP)
        facts->name = line_in_default_stream(context);
    facts->saving_ns = value_min(cost->path_ns, value_min(numbers[EXPOSED_NS], numbers[KERNELS_NS]));
    return numbers[EXPOSED_NS] > numbers[COPY_NS] / 4 * 3 && saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase held = facts->name ? phrase(" The work at %s is in the default stream, which holds up the others.",
                                       phrase_source(facts->name).text)
                              : (Phrase){0};
    return memory_format(
        "Copies and kernels take turns. The program copies %s between the host and the GPU, and no kernel "
        "runs during %s of that. Kernels run alone for %s.%s%s",
        phrase_bytes_per_step(facts, numbers[BYTES]).text,
        phrase_time_per_step(facts, numbers[EXPOSED_NS]).text,
        phrase_time_per_step(facts, numbers[KERNELS_NS]).text,
        sentence_hotspot(facts, "the copies' time").text, held.text);
}

static const char *advice_for(const FindingFacts *facts)
{
    if (facts->name)
        return "Give that work its stream: as the fourth argument of <<<>>>, or with the Async form of the "
               "call.";
    return facts->numbers[SEVERAL_STREAMS] == 1
               ? "The copies are in several streams already, but those run in lockstep. Keep more chunks in "
                 "flight, and wait for one stream at a time, not for the whole device."
               : NULL;
}

const FindingDefinition no_overlap_finding = {
    .tables = {VIEW_transfers},
    .fixed_numbers = NUMBER(SEVERAL_STREAMS),
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Copy in a second stream, from pinned memory, while the GPU computes on the data before.",
    .pytorch_advice =
        "Move the next batch with non_blocking=True inside `with torch.cuda.stream(side)`, and call "
        "wait_stream() before you use it.",
    .cpp_advice = "Split the data into chunks with buffers of their own, and give each chunk's "
                  "cudaMemcpyAsync and kernel their own stream.",
};
