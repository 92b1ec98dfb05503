#include "analysis/findings/joined_candidates.h"

#include "analysis/findings/window.h"
#include "base/text.h"

enum {
    MOSTLY_PERCENT = 80
};

static int64_t sum_of(int64_t a, int64_t b)
{
    return a == UNKNOWN ? b : b == UNKNOWN ? a : value_add(a, b);
}

static bool is_same_hotspot(const Hotspot *a, const Hotspot *b)
{
    return text_equal(a->name, b->name) && text_equal(a->source, b->source);
}

static bool is_same_place(const WorkPlace *a, const WorkPlace *b)
{
    return a->what && text_equal(a->what, b->what) && text_equal(a->module, b->module) &&
           text_equal(a->source, b->source);
}

bool candidates_agree(const FindingCandidate *a, const FindingCandidate *b)
{
    return a->kind == b->kind && text_equal(a->facts.name, b->facts.name) &&
           text_equal(a->facts.type, b->facts.type) && is_same_hotspot(&a->facts.hotspot, &b->facts.hotspot);
}

static void add_facts(FindingFacts *facts, const FindingFacts *other, unsigned fixed_numbers)
{
    for (int i = 0; i < MOST_FINDING_NUMBERS; i++)
        if (!(fixed_numbers & NUMBER(i)) && facts->numbers[i] != UNKNOWN)
            facts->numbers[i] = sum_of(facts->numbers[i], other->numbers[i]);
    if (is_same_hotspot(&facts->hotspot, &other->hotspot))
        facts->hotspot.time_ns = sum_of(facts->hotspot.time_ns, other->hotspot.time_ns);
    facts->hotspot.total_ns = sum_of(facts->hotspot.total_ns, other->hotspot.total_ns);
    for (WorkPlace *place = facts->places; place < facts->places + MOST_FINDING_PLACES; place++) {
        const WorkPlace *same = NULL;
        for (const WorkPlace *each = other->places; each < other->places + MOST_FINDING_PLACES; each++)
            same = is_same_place(place, each) && (!same || text_equal(place->shapes, each->shapes)) ? each
                                                                                                    : same;
        place->saving_ns = same ? sum_of(place->saving_ns, same->saving_ns) : place->saving_ns;
    }
    facts->device_saving_ns = sum_of(facts->device_saving_ns, other->device_saving_ns);
    facts->steps = sum_of(facts->steps, other->steps);
    facts->window_ns = sum_of(facts->window_ns, other->window_ns);
    facts->idle_ns = sum_of(facts->idle_ns, other->idle_ns);
    facts->blamed_ns = facts->blamed_ns == UNKNOWN || other->blamed_ns == UNKNOWN
                           ? UNKNOWN
                           : value_add(facts->blamed_ns, other->blamed_ns);
}

static int64_t weight_of(const FindingCandidate *candidate)
{
    return value_max(candidate->saving_ns, candidate->device_saving_ns);
}

FindingCandidate candidates_join(const FindingCandidate *earlier, const FindingCandidate *later)
{
    const FindingDefinition *definition = finding_definitions[earlier->kind];
    bool later_leads = weight_of(later) > weight_of(earlier);
    FindingCandidate joined = later_leads ? *later : *earlier;
    add_facts(&joined.facts, later_leads ? &earlier->facts : &later->facts, definition->fixed_numbers);
    if (definition->join)
        definition->join(&joined.facts, &earlier->facts, &later->facts);
    joined.saving_ns = sum_of(earlier->saving_ns, later->saving_ns);
    joined.device_saving_ns = sum_of(earlier->device_saving_ns, later->device_saving_ns);
    joined.window_ns = sum_of(earlier->window_ns, later->window_ns);
    joined.steps = sum_of(earlier->steps, later->steps);
    return joined;
}

static bool is_most_of(int64_t part_ns, int64_t whole_ns)
{
    return part_ns >= whole_ns / 100 * MOSTLY_PERCENT;
}

bool candidate_widen(FindingCandidate *candidate, const FindingCandidate *run)
{
    const FindingDefinition *definition = finding_definitions[candidate->kind];
    if (definition->test_model)
        return true;
    int64_t found_ns = candidate->window_ns;
    bool is_nearly_everywhere = is_most_of(found_ns, run->window_ns);
    bool is_of_every_step = !definition->in_some_steps_only && weight_of(candidate) != UNKNOWN;
    /* What a few steps seem to have by themselves is no property of the run. */
    if (is_of_every_step && candidate->steps < value_min(LEAST_STEPS_FOR_OUTLIERS, run->steps / 2))
        return false;
    /* A finding about the steps that --keep-slow has saved may cover more than the run's other findings do.
     */
    candidate->window_ns = value_max(run->window_ns, candidate->window_ns);
    candidate->steps = value_max(run->steps, candidate->steps);
    candidate->is_partial = is_of_every_step && !is_most_of(candidate->facts.window_ns, run->facts.window_ns);
    if (definition->in_some_steps_only) {
        candidate->facts.steps = value_max(run->facts.steps, candidate->facts.steps);
        candidate->facts.window_ns = value_max(run->facts.window_ns, candidate->facts.window_ns);
        candidate->facts.idle_ns = run->facts.idle_ns;
    }
    if (definition->at_any_cost)
        return found_ns >= run->window_ns / 2;
    return weight_of(candidate) == UNKNOWN || (is_nearly_everywhere && !definition->in_some_steps_only) ||
           weight_of(candidate) >= run->window_ns / LEAST_SAVING_DIVISOR;
}
