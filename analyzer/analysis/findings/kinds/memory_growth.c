/* Allocated memory grows from step to step. This is reported whatever it costs in time, because the program
 * may run out of memory later. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/graph/idle_causes.h"
#include "base/text.h"
#include "model/memory_owners.h"
#include "model/recorded_time.h"
#include "model/serving_steps.h"

enum {
    FIRST_BYTES,
    LAST_BYTES,
    STEP_BYTES /* the average growth from one step to the next */
};

enum {
    LEAST_RISES = 3,
    LEAST_GROWTH_PER_GENERATION = 1 << 20 /* Less is only the text that the program keeps. */
};

/* How many bytes are allocated on one device, or in host memory, at the end of each step. */
typedef struct {
    NameId place;
    uint32_t step;       /* of the latest memory event */
    int64_t bytes;       /* after that event */
    int64_t first, last; /* at the ends of the first step and of the last finished step */
    int64_t rises;       /* how many steps ended with more than the step before */
    int64_t growth;      /* from `first` to `last`, without the changes across pauses */
    int64_t previous_ns; /* the start of the last finished step */
} Usage;

typedef ARRAY(Usage) UsageList;

/* Whether memory at the end of this step can be compared with that after the last such step. The cache of
 * generate() grows until the call ends, and an engine's buffers grow with its batch. */
static bool is_compared(const FindingContext *context, uint32_t step)
{
    const Model *model = context->model;
    const ServingLabel *label = model_label_of(model, step);
    if (!label || !window_contains(&context->window, step, 0))
        return window_contains(&context->window, step, 0);
    if (label->engine == ENGINE_GENERATE)
        return step + 1 == model->steps.count || !model_label_of(model, step + 1) ||
               model_step_begins_generation(model, step + 1);
    const ServingLabel *previous = model_label_of(model, step - 1);
    return label->kind == STEP_DECODE && previous && label->requests <= previous->requests;
}

/* The steps in a pause were not recorded, so a change across a pause says nothing about one step. */
static void end_step(Usage *usage, const Model *model)
{
    if (usage->step == NONE)
        return;
    int64_t start_ns = model->steps.items[usage->step].start_ns;
    if (usage->first == UNKNOWN) {
        usage->first = usage->bytes;
    } else if (!trace_stops_recording(model->trace, usage->previous_ns, start_ns)) {
        usage->rises += usage->bytes > usage->last;
        usage->growth = value_add(usage->growth, usage->bytes - usage->last);
    }
    usage->last = usage->bytes;
    usage->previous_ns = start_ns;
}

static Usage *usage_of(UsageList *usages, IdMap *index, NameId place)
{
    uint32_t *known = id_map_at(index, place, 0);
    if (*known >= usages->count) {
        *known = usages->count;
        *array_push(usages) = (Usage){.place = place, .step = NONE, .first = UNKNOWN};
    }
    return &usages->items[*known];
}

static UsageList list_usages(const FindingContext *context)
{
    const Model *model = context->model;
    UsageList usages = {0};
    IdMap index = {0};
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        uint32_t step = model->memory[i].step;
        if (event->totals[POOL_ALLOCATED] < 0 || !is_compared(context, step))
            continue;
        Usage *usage = usage_of(&usages, &index, event->place);
        if (step != usage->step)
            end_step(usage, model);
        usage->step = step;
        usage->bytes = event->totals[POOL_ALLOCATED];
    }
    id_map_free(&index);
    return usages;
}

/* How many compared steps follow another with no pause between them, and how many steps that covers. */
typedef struct {
    int64_t count, steps;
} Successions;

static Successions count_successions(const FindingContext *context)
{
    const Step *steps = context->model->steps.items;
    Successions successions = {0};
    uint32_t previous = NONE;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        if (!is_compared(context, i))
            continue;
        if (previous != NONE &&
            !trace_stops_recording(context->model->trace, steps[previous].start_ns, steps[i].start_ns)) {
            successions.count++;
            successions.steps += context->model->serving ? (int64_t)(i - previous) : 1;
        }
        previous = i;
    }
    return successions;
}

/* Memory grows if it rises after at least three of every four steps. */
static bool grows(const Usage *usage, int64_t successions)
{
    return usage->rises >= LEAST_RISES && usage->rises * 4 >= successions * 3 && usage->last > usage->first;
}

/* How much more one line holds at the end of the window than at the end of its first step. */
typedef struct {
    NameId name, source;
    int64_t bytes;
} LineGrowth;

typedef ARRAY(LineGrowth) LineGrowths;

static LineGrowth *growth_at(const Model *model, LineGrowths *lines, IdMap *index, uint32_t allocation)
{
    uint32_t call = model->memory[allocation].host_event;
    NameId function = model_asking_function(model, call);
    LineGrowth line = {function != NO_NAME ? function : blamed_name(model, call), blamed_source(model, call),
                       0};
    uint32_t *known = id_map_at(index, line.name, line.source);
    if (*known >= lines->count) {
        *known = lines->count;
        *array_push(lines) = line;
    }
    return &lines->items[*known];
}

/* The line whose memory grows the most. One that replaces its buffer in each step does not grow. The
 * hotspot's amounts are bytes. */
static Hotspot leaking_line(const FindingContext *context, NameId place)
{
    const Model *model = context->model;
    LineGrowths lines = {0};
    IdMap index = {0};
    uint32_t first_step = NONE;
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        const MemoryNode *node = &model->memory[i];
        if (event->place != place || event->address == 0 || !(node->pools & 1U << POOL_ALLOCATED) ||
            !window_contains(&context->window, node->step, 0))
            continue;
        first_step = first_step == NONE ? node->step : first_step;
        uint32_t allocation = event->bytes > 0 ? i : node->partner;
        if (node->step == first_step || allocation == NONE)
            continue;
        LineGrowth *line = growth_at(model, &lines, &index, allocation);
        line->bytes = value_add(line->bytes, event->bytes);
    }
    Cost kept = {0};
    ARRAY_FOR_EACH (line, &lines)
        place_times_add(&kept.places, line->name, line->source, line->bytes);
    Hotspot top = cost_hotspot(context, &kept);
    place_times_free(&kept.places);
    array_free(&lines);
    id_map_free(&index);
    return top.source && top.time_ns > top.total_ns / 2 ? top : (Hotspot){0};
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (facts->steps <= LEAST_RISES)
        return false;
    UsageList usages = list_usages(context);
    Successions successions = count_successions(context);
    Usage worst = {
        .growth = facts->engine == ENGINE_GENERATE ? successions.count * LEAST_GROWTH_PER_GENERATION : 0};
    ARRAY_FOR_EACH (usage, &usages) {
        end_step(usage, context->model);
        if (grows(usage, successions.count) && usage->growth > worst.growth)
            worst = *usage;
    }
    array_free(&usages);
    /* The only time that a fix saves is that of the calls that allocate. */
    facts->saving_ns = host_saving_ns(context, context->costs.allocation.host_ns);
    facts->name = model_name(context->model, worst.place);
    facts->numbers[FIRST_BYTES] = worst.first;
    facts->numbers[LAST_BYTES] = worst.last;
    facts->numbers[STEP_BYTES] = finding_average(worst.growth, successions.steps);
    if (worst.rises > 0)
        facts->hotspot = leaking_line(context, worst.place);
    return worst.rises > 0;
}

static Phrase sentence_line(const Hotspot *line)
{
    if (!line->source)
        return (Phrase){0};
    return phrase(" %s of what the loop keeps is allocated at %s.",
                  line->time_ns >= line->total_ns ? "All" : "Most",
                  phrase_line(line->name, line->source).text);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    int64_t step_bytes = numbers[STEP_BYTES] != UNKNOWN
                             ? numbers[STEP_BYTES]
                             : finding_average(numbers[LAST_BYTES] - numbers[FIRST_BYTES], facts->steps - 1);
    return memory_format("Memory allocated on %s grows by %s per step on average, from %s to %s in %s.%s",
                         phrase_name(facts->name).text, phrase_bytes(step_bytes).text,
                         phrase_bytes(numbers[FIRST_BYTES]).text, phrase_bytes(numbers[LAST_BYTES]).text,
                         phrase_counted(facts->steps, "step").text, sentence_line(&facts->hotspot).text);
}

static const char *advice_for(const FindingFacts *facts)
{
    return facts->language == LANGUAGE_CPP && text_equal(facts->name, "pinned")
               ? "Check that each cudaMallocHost or cudaHostAlloc in the loop has its cudaFreeHost."
               : NULL;
}

const FindingDefinition memory_growth_finding = {
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .culprit = CULPRIT_ALLOCATION,
    .at_any_cost = true,
    .advice = "Find what each step allocates and keeps; --view memory shows who allocates.",
    .pytorch_advice =
        "A stored tensor keeps its autograd graph, so write total += loss.detach() instead of total += loss.",
    .generate_advice = "Keep only the tokens of each call. With return_dict_in_generate=True, its result "
                       "also holds the cache and the scores.",
    .serving_advice = "Find what each step allocates and keeps; --view memory shows who allocates.",
    .cpp_advice = "Check that each cudaMalloc in the loop has its cudaFree.",
};
