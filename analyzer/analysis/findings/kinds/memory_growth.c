/* Allocated memory grows from step to step. This is reported whatever it costs in time, because the program
 * may run out of memory later. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    FIRST_BYTES,
    LAST_BYTES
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
} Usage;

typedef ARRAY(Usage) UsageList;

static void end_step(Usage *usage)
{
    if (usage->step == NONE)
        return;
    if (usage->first == UNKNOWN)
        usage->first = usage->last = usage->bytes;
    usage->rises += usage->bytes > usage->last;
    usage->last = usage->bytes;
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
            end_step(usage);
        usage->step = step;
        usage->bytes = event->totals[POOL_ALLOCATED];
    }
    id_map_free(&index);
    return usages;
}

/* Memory grows if it rises after at least three of every four steps. */
static bool grows(const Usage *usage, int64_t steps)
{
    return usage->rises >= LEAST_RISES && usage->rises * 4 >= (steps - 1) * 3 && usage->last > usage->first;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (facts->steps <= LEAST_RISES)
        return false;
    UsageList usages = list_usages(context);
    Usage worst = {0};
    ARRAY_FOR_EACH (usage, &usages) {
        end_step(usage);
        if (grows(usage, facts->steps) && usage->last - usage->first > worst.last - worst.first)
            worst = *usage;
    }
    array_free(&usages);
    /* The only time that a fix saves is that of the calls that allocate. */
    facts->saving_ns = host_saving_ns(context, context->costs.allocation.host_ns);
    facts->name = model_name(context->model, worst.place);
    facts->numbers[FIRST_BYTES] = worst.first;
    facts->numbers[LAST_BYTES] = worst.last;
    return worst.rises > 0;
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    return memory_format(
        "Memory allocated on %s grows by %s per step on average, from %s to %s in %s.",
        phrase_name(facts->name).text,
        phrase_bytes(finding_average(numbers[LAST_BYTES] - numbers[FIRST_BYTES], facts->steps - 1)).text,
        phrase_bytes(numbers[FIRST_BYTES]).text, phrase_bytes(numbers[LAST_BYTES]).text,
        phrase_counted(facts->steps, "step").text);
}

const FindingDefinition memory_growth_finding = {
    .test = test,
    .evidence = evidence,
    .advice = "Find what each step allocates and keeps; --view memory shows who allocates.",
    .pytorch_advice =
        "A stored tensor keeps its autograd graph, so write total += loss.detach() instead of total += loss.",
    .cpp_advice = "Check that each cudaMalloc in the loop has its cudaFree.",
};
