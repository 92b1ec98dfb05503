/* Allocated memory grows from step to step. This is reported whatever it costs in time, because the program
 * may run out of memory later. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    FIRST_BYTES,
    LAST_BYTES,
    STEP_BYTES /* the average growth from one step to the next */
};

enum {
    LEAST_RISES = 3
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

/* The steps in a pause were not recorded, so a change across a pause says nothing about one step. */
static void end_step(Usage *usage, const Model *model)
{
    if (usage->step == NONE)
        return;
    int64_t start_ns = model->steps.items[usage->step].start_ns;
    if (usage->first == UNKNOWN) {
        usage->first = usage->bytes;
    } else if (range_set_within(&model->trace->pauses, usage->previous_ns, start_ns) == 0) {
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
        if (event->totals[POOL_ALLOCATED] < 0 || !window_contains(&context->window, step, 0))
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

/* How many analyzed steps follow another with no pause between them. */
static int64_t count_successions(const FindingContext *context)
{
    int64_t count = 0;
    bool has_previous = false;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        count += has_previous && context->window.steps[i].analyzed;
        has_previous =
            (has_previous || context->window.steps[i].analyzed) && !pace_pauses_after(context->model, i);
    }
    return count;
}

/* Memory grows if it rises after at least three of every four steps. */
static bool grows(const Usage *usage, int64_t successions)
{
    return usage->rises >= LEAST_RISES && usage->rises * 4 >= successions * 3 && usage->last > usage->first;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (facts->steps <= LEAST_RISES)
        return false;
    UsageList usages = list_usages(context);
    int64_t successions = count_successions(context);
    Usage worst = {0};
    ARRAY_FOR_EACH (usage, &usages) {
        end_step(usage, context->model);
        if (grows(usage, successions) && usage->growth > worst.growth)
            worst = *usage;
    }
    array_free(&usages);
    /* The only time that a fix saves is that of the calls that allocate. */
    facts->saving_ns = host_saving_ns(context, context->costs.allocation.host_ns);
    facts->name = model_name(context->model, worst.place);
    facts->numbers[FIRST_BYTES] = worst.first;
    facts->numbers[LAST_BYTES] = worst.last;
    facts->numbers[STEP_BYTES] = finding_average(worst.growth, successions);
    return worst.rises > 0;
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    int64_t step_bytes = numbers[STEP_BYTES] != UNKNOWN
                             ? numbers[STEP_BYTES]
                             : finding_average(numbers[LAST_BYTES] - numbers[FIRST_BYTES], facts->steps - 1);
    return memory_format("Memory allocated on %s grows by %s per step on average, from %s to %s in %s.",
                         phrase_name(facts->name).text, phrase_bytes(step_bytes).text,
                         phrase_bytes(numbers[FIRST_BYTES]).text, phrase_bytes(numbers[LAST_BYTES]).text,
                         phrase_counted(facts->steps, "step").text);
}

const FindingDefinition memory_growth_finding = {
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_ALLOCATION,
    .at_any_cost = true,
    .advice = "Find what each step allocates and keeps; --view memory shows who allocates.",
    .pytorch_advice =
        "A stored tensor keeps its autograd graph, so write total += loss.detach() instead of total += loss.",
    .cpp_advice = "Check that each cudaMalloc in the loop has its cudaFree.",
};
