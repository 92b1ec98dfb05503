#include "analysis/memory/leaks.h"

#include "model/recorded_time.h"
#include "model/serving_steps.h"
#include "table/table.h"

#include <stdlib.h>

enum {
    LEAST_GROWTH_PER_GENERATION = 1 << 20 /* Less is only the text that the program keeps. */
};

/* How many bytes are allocated on one device, or in host memory, at the end of each step. */
typedef struct {
    NameId place;
    uint32_t step;       /* of the latest memory event */
    int64_t bytes;       /* after that event */
    int64_t first, last; /* at the ends of the first step and of the last finished step */
    int64_t rises;       /* how many steps ended with more than the step before */
    int64_t highest;     /* at the end of any step */
    int64_t growth;      /* from `first` to `last`, without the changes across pauses */
    int64_t previous_ns; /* the start of the last finished step */
    int64_t peaks[POOL_COUNT];
} Usage;

typedef ARRAY(Usage) UsageList;

/* Whether memory at the end of this step can be compared with that after the last such step. The cache of
 * generate() grows until the call ends, and an engine's buffers grow with its batch. */
static bool is_compared(const Model *model, const LeakSearch *search, uint32_t step)
{
    if (step == NONE || !search->steps[step])
        return false;
    const ServingLabel *label = model_label_of(model, step);
    if (!label)
        return true;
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
        /* An engine's cache may grow with each token until its request ends. Only a new high is then a rise.
         */
        bool has_cache = model->serving && model_engine(model) != ENGINE_GENERATE;
        usage->rises += usage->bytes > (has_cache ? usage->highest : usage->last);
        usage->growth = value_add(usage->growth, usage->bytes - usage->last);
    }
    usage->last = usage->bytes;
    usage->highest = value_max(usage->highest, usage->bytes);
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

static UsageList list_usages(const Model *model, const LeakSearch *search)
{
    UsageList usages = {0};
    IdMap index = {0};
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        uint32_t step = model->memory[i].step;
        if (event->totals[POOL_ALLOCATED] < 0 || !is_compared(model, search, step) ||
            (search->place != NO_NAME && event->place != search->place))
            continue;
        Usage *usage = usage_of(&usages, &index, event->place);
        if (step != usage->step)
            end_step(usage, model);
        usage->step = step;
        usage->bytes = event->totals[POOL_ALLOCATED];
        for (int pool = 0; pool < POOL_COUNT; pool++)
            usage->peaks[pool] = value_max(usage->peaks[pool], event->totals[pool]);
    }
    id_map_free(&index);
    return usages;
}

/* How many compared steps follow another with no pause between them, and how many steps that covers. */
typedef struct {
    int64_t count, steps;
} StepPairs;

static StepPairs count_step_pairs(const Model *model, const LeakSearch *search)
{
    const Step *steps = model->steps.items;
    StepPairs pairs = {0};
    uint32_t previous = NONE;
    for (size_t i = 0; i < model->steps.count; i++) {
        if (!is_compared(model, search, i))
            continue;
        if (previous != NONE &&
            !trace_stops_recording(model->trace, steps[previous].start_ns, steps[i].start_ns)) {
            pairs.count++;
            pairs.steps += model->serving ? (int64_t)(i - previous) : 1;
        }
        previous = i;
    }
    return pairs;
}

/* Memory grows if it rises after at least three of every four steps. */
static bool grows(const Usage *usage, int64_t pairs, int least_rises)
{
    return usage->rises >= least_rises && usage->rises * 4 >= pairs * 3 && usage->last > usage->first;
}

/* One allocation more is no sign of a leak, because the first step may end at another point of the loop. */
static void find_larger_tensors(const Model *model, const MemoryUses *uses, const HeldMemory growth[],
                                Leak *leak)
{
    int64_t replaced = 0, concatenated = 0;
    for (size_t i = 0; i < uses->list.count; i++) {
        int64_t bytes = growth[i].allocations <= 1 ? growth[i].bytes : 0;
        int64_t *sum =
            name_is_concatenation(model_name(model, uses->list.items[i].owner)) ? &concatenated : &replaced;
        *sum = value_add(*sum, value_max(bytes, 0));
    }
    leak->concatenates = concatenated > leak->holder.all_bytes / 2;
    leak->tensors_grow = replaced > leak->holder.all_bytes / 2;
}

/* Compares what each line holds after the last step with what it held after the first. One that replaces its
 * buffer in each step does not grow. */
static void find_lines(RankAnalysis *analysis, const LeakSearch *search, Leak *leak)
{
    const Model *model = analysis->model;
    const MemoryUses *uses = rank_memory_uses(analysis);
    size_t after_first = 0, after_last = 0;
    uint32_t first_step = NONE;
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        uint32_t step = model->memory[i].step;
        if (model->trace->memory.items[i].place != leak->place || !is_compared(model, search, step))
            continue;
        first_step = first_step == NONE ? step : first_step;
        after_first = step == first_step ? i + 1 : after_first;
        after_last = i + 1;
    }
    Holdings first = holdings_new(model, uses, leak->place), last = holdings_new(model, uses, leak->place);
    holdings_advance(&first, after_first);
    holdings_advance(&last, after_last);
    for (size_t i = 0; i < uses->list.count; i++)
        last.of_uses[i] = (HeldMemory){value_add(last.of_uses[i].bytes, -first.of_uses[i].bytes),
                                       last.of_uses[i].allocations - first.of_uses[i].allocations};
    leak->holder = largest_holder(uses, last.of_uses, MEMORY_KIND_COUNT);
    find_larger_tensors(model, uses, last.of_uses, leak);
    for (size_t i = after_last;
         i-- > after_first && leak->last_source == NO_NAME && leak->holder.use.kind == MEMORY_ACTIVATIONS;) {
        uint32_t use = uses->of_event[i];
        if (use != NONE && model->memory[i].partner >= after_last && last.of_uses[use].allocations > 1)
            leak->last_source = uses->list.items[use].source;
    }
    holdings_free(&first);
    holdings_free(&last);
}

Leak leak_find(RankAnalysis *analysis, LeakSearch search)
{
    const Model *model = analysis->model;
    UsageList usages = list_usages(model, &search);
    StepPairs pairs = count_step_pairs(model, &search);
    Usage worst = {
        .growth = model_engine(model) == ENGINE_GENERATE ? pairs.count * LEAST_GROWTH_PER_GENERATION : 0};
    ARRAY_FOR_EACH (usage, &usages) {
        end_step(usage, model);
        if (grows(usage, pairs.count, search.least_rises) && usage->growth > worst.growth)
            worst = *usage;
    }
    array_free(&usages);
    if (worst.rises == 0)
        return (Leak){0};
    Leak leak = {worst.place,
                 worst.first,
                 worst.last,
                 worst.growth,
                 cell_average((Cell){.integer = worst.growth}, pairs.steps).integer,
                 {worst.peaks[POOL_ALLOCATED], worst.peaks[POOL_RESERVED]},
                 .last_step = worst.step};
    find_lines(analysis, &search, &leak);
    return leak;
}
