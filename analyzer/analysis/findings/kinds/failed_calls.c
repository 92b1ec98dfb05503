/* Calls return errors. A call that fails does no work, so every time in the report may be too short. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/graph/idle_causes.h"
#include "base/text.h"
#include "model/allocation_failures.h"
#include "model/failures.h"

enum {
    CALLS, /* with the named call, error and line */
    ALL_CALLS,
    KIND,    /* its FailureKind */
    LAUNCHES /* 1 if the named call is a launch */
};

typedef ARRAY(uint32_t) Failures;

/* A failed launch matters most. But after a fault on the device every call returns the same error, and then
 * the first to return it is nearest to the cause. */
static uint32_t most_telling(const Model *model, const Failures *failures)
{
    const HostEvent *events = model->trace->host.items;
    uint32_t chosen = failures->items[0];
    for (size_t i = failures->count; i-- > 0;)
        if (call_kind_launches(model_call_kind(model, &events[failures->items[i]])))
            chosen = failures->items[i];
    if (model_failure_kind(model, &events[chosen]) != FAILURE_DEVICE_FAULT)
        return chosen;
    NameId error = model_error_of(model, &events[chosen]);
    const uint32_t *first = failures->items;
    while (model_error_of(model, &events[*first]) != error)
        first++;
    return *first;
}

static void describe(const Model *model, const Failures *failures, FindingFacts *facts)
{
    const HostEvent *events = model->trace->host.items;
    uint32_t chosen = most_telling(model, failures);
    NameId source = blamed_source(model, chosen), error = model_error_of(model, &events[chosen]);
    int64_t calls = 0;
    ARRAY_FOR_EACH (failure, failures)
        calls += events[*failure].name == events[chosen].name &&
                 model_error_of(model, &events[*failure]) == error &&
                 blamed_source(model, *failure) == source;
    NameId owner = blamed_name(model, chosen);
    facts->name = model_name(model, events[chosen].name);
    facts->type = model_name_or_null(model, error);
    facts->hotspot = (Hotspot){.name = owner == events[chosen].name ? NULL : model_name_or_null(model, owner),
                               .source = model_name_or_null(model, source),
                               .time_ns = calls,
                               .total_ns = calls};
    facts->numbers[CALLS] = calls;
    facts->numbers[KIND] = model_failure_kind(model, &events[chosen]);
    facts->numbers[ALL_CALLS] = (int64_t)failures->count;
    facts->numbers[LAUNCHES] = call_kind_launches(model_call_kind(model, &events[chosen]));
}

/* Whether the finding out_of_memory reports the allocations that failed. It needs their sizes. */
static bool has_run_out(const Model *model)
{
    AllocationFailures failures = allocation_failures_find(model);
    bool is_reported = model->trace->allocator_states.count > 0;
    ARRAY_FOR_EACH (place, &failures)
        is_reported &= !place->is_wrong_call;
    array_free(&failures);
    return is_reported;
}

static bool is_failed_allocation(const Model *model, const HostEvent *call)
{
    return model_call_kind(model, call) == CALL_ALLOCATE &&
           model_failure_kind(model, call) == FAILURE_OUT_OF_MEMORY;
}

static bool test_model(const Model *model, FindingFacts *facts)
{
    if (!(model->host_flags & HOST_FAILED))
        return false;
    Failures failures = {0};
    bool skips_allocations = has_run_out(model);
    MODEL_FOR_EACH (i, event, node, model, host)
        if (event->flags & HOST_FAILED && model_counts(model, node) && model_failure_matters(model, i) &&
            !(skips_allocations && is_failed_allocation(model, event)))
            *array_push(&failures) = i;
    bool found = failures.count > 0;
    if (found)
        describe(model, &failures, facts);
    array_free(&failures);
    return found;
}

static Phrase clause_where(const Hotspot *place)
{
    if (!place->source)
        return place->name ? phrase(" in %s", phrase_name(place->name).text) : (Phrase){0};
    return phrase(" at %s", phrase_line(place->name, place->source).text);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    int64_t others =
        numbers[ALL_CALLS] > numbers[CALLS] && numbers[CALLS] > 0 ? numbers[ALL_CALLS] - numbers[CALLS] : 0;
    Phrase error = facts->type ? phrase(" with %s", phrase_name(facts->type).text) : (Phrase){0};
    Phrase more = others ? phrase(" The run has %s; --view errors lists all.",
                                  phrase_counted(others, "other failed call").text)
                         : (Phrase){0};
    return memory_format(
        "%s%s fails %s%s.%s%s", phrase_name(facts->name).text, clause_where(&facts->hotspot).text,
        phrase_how_often(&(FindingFacts){0}, numbers[CALLS]).text, error.text,
        numbers[LAUNCHES] == 1 ? " The kernel never runs, so its results and its time are missing." : "",
        more.text);
}

static const char *advice_for(const FindingFacts *facts)
{
    static const char *const fixes[FAILURE_KIND_COUNT] = {
        [FAILURE_BAD_ARGUMENT] = "Check the launch's sizes: a block has at most 1,024 threads, no dimension "
                                 "may be 0, and a kernel must opt in to more than 48 KiB of dynamic shared "
                                 "memory. Check for an error after each launch.",
        [FAILURE_TOO_MANY_REGISTERS] =
            "The block needs too many registers. Use fewer threads in a block, or __launch_bounds__.",
        [FAILURE_NO_CODE] = "The program has no code for this GPU. Build it for the GPU's architecture.",
        [FAILURE_OUT_OF_MEMORY] =
            "Check the size that is asked for, and what holds the memory: --view alive_at_peak shows that.",
        [FAILURE_DEVICE_FAULT] = "A kernel that was launched before this call has faulted. To find it, run "
                                 "the program under compute-sanitizer, or with CUDA_LAUNCH_BLOCKING=1.",
    };
    int64_t kind = facts->numbers[KIND];
    bool applies = kind >= 0 && kind < FAILURE_KIND_COUNT &&
                   (kind != FAILURE_BAD_ARGUMENT || facts->numbers[LAUNCHES] == 1);
    return applies ? fixes[kind] : NULL;
}

/* Neither has a saving, so the earlier failure is the one that is named. */
static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    bool is_same = text_equal(earlier->name, later->name) && text_equal(earlier->type, later->type) &&
                   text_equal(earlier->hotspot.source, later->hotspot.source);
    if (!is_same)
        joined->numbers[CALLS] = earlier->numbers[CALLS];
}

const FindingDefinition failed_calls_finding = {
    .tables = {VIEW_errors},
    .join = join,
    .fixed_numbers = NUMBER(KIND) | NUMBER(LAUNCHES),
    .test_model = test_model,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Fix this first, unless the program expects the error: a call that fails does no work.",
    .cpp_advice = "Check what every call returns.",
};
