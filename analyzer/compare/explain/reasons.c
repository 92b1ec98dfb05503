/* Decides why each part changed, and ties together the parts that replace each other.
 *
 * A replacement is one change, though it makes some parts grow and others shrink. There are two kinds:
 *
 * - One operator launches other kernels, as on another GPU.
 * - Other operators do a module's work, as when attention is written out by hand. */
#include "compare/explain/parts.h"

#include "base/text.h"
#include "compare/explain/scopes.h"

#include <math.h>
#include <stdlib.h>

/* What is true of the parts of one place. */
typedef struct {
    bool gains_work, loses_work; /* some kernel or copy has more calls, or fewer */
    double largest_kernel_ns;
    WorkCategory category; /* of that kernel */
} PlaceFacts;

static double largest_time(const ComparedPart *part)
{
    return fmax(part->figures[BASELINE][FIGURE_OWN_NS], part->figures[CANDIDATE][FIGURE_OWN_NS]);
}

static bool is_on_one_side(const ComparedPart *part)
{
    return part->figures[BASELINE][FIGURE_OWN_NS] == 0 || part->figures[CANDIDATE][FIGURE_OWN_NS] == 0;
}

static PlaceFacts *facts_of_places(const ComparedParts *parts)
{
    PlaceFacts *places = memory_zeroed(parts->counters.count, sizeof *places);
    ARRAY_FOR_EACH (part, &parts->list) {
        PlaceFacts *place = &places[part->place];
        place->gains_work |= part_is_work(part) && part_trend(part) > 0;
        place->loses_work |= part_is_work(part) && part_trend(part) < 0;

        if (part->kind == STEP_PART_KERNEL && largest_time(part) > place->largest_kernel_ns) {
            place->largest_kernel_ns = largest_time(part);
            place->category = part->at.category;
        }
    }
    return places;
}

/* Whether the part is one of the kernels or copies that took each other's place. */
static bool is_replaced_work(const ComparedPart *part, const PlaceFacts *place)
{
    return part_is_work(part) && place->gains_work && place->loses_work && part_trend(part) != 0;
}

static bool has_sizes(const ComparedPart *part)
{
    return part && part->sizes[BASELINE] > 0 && part->sizes[CANDIDATE] > 0;
}

static bool sizes_differ(const ComparedPart *part)
{
    return has_sizes(part) &&
           fabs(part->sizes[CANDIDATE] - part->sizes[BASELINE]) > 0.02 * part->sizes[BASELINE];
}

/* Whether another number of calls accounts for a good part of the change in a part's time. `counted` is the
 * part itself, or the one that counts its operator. */
static bool calls_explain(const ComparedPart *counted, const ComparedPart *part)
{
    double calls = fmax(counted->figures[BASELINE][FIGURE_CALLS], counted->figures[CANDIDATE][FIGURE_CALLS]);
    int trend = part_trend(counted);
    double time_ratio = trend * part_rise(part, FIGURE_OWN_NS) / fmax(largest_time(part), 1);
    return trend != 0 && time_ratio > 0 && fabs(part_rise(counted, FIGURE_CALLS)) / calls >= time_ratio / 3;
}

/* An operator's inputs tell more than its kernels' grids, which also depend on the GPU. */
static ChangeReason reason_of_work(const ComparedPart *part, const ComparedPart *counter,
                                   const PlaceFacts *place)
{
    bool has_calls = counter && counter->figures[BASELINE][FIGURE_CALLS] > 0 &&
                     counter->figures[CANDIDATE][FIGURE_CALLS] > 0;
    bool is_replaced = is_replaced_work(part, place);
    if (has_calls && !is_replaced && part_trend(counter) != 0 &&
        (is_on_one_side(part) || calls_explain(counter, part)))
        return REASON_CALLS;
    if (sizes_differ(counter))
        return REASON_SHAPES;
    if (is_replaced || calls_explain(part, part))
        return has_calls || is_replaced ? REASON_KERNELS : REASON_CALLS;
    bool other_grid = has_sizes(part) && !text_equal(part->shapes[BASELINE], part->shapes[CANDIDATE]);
    return !has_sizes(counter) && (sizes_differ(part) || other_grid) ? REASON_SHAPES : REASON_SPEED;
}

static ChangeReason reason_of(const ComparedParts *parts, const ComparedPart *part, const PlaceFacts *place)
{
    if (part_is_work(part))
        return reason_of_work(part, part_counter(parts, part), place);
    if (part->kind == STEP_PART_CODE)
        return part->at.name == NO_NAME && part->at.scope != NO_NAME && is_on_one_side(part) ? REASON_CALLS
                                                                                             : REASON_HOST;
    if (part->kind == STEP_PART_WAIT ? part_trend(part) * part->change_ns > 0 : calls_explain(part, part))
        return REASON_CALLS;
    if (part->kind != STEP_PART_HOST)
        return REASON_WAITING;
    return sizes_differ(part) ? REASON_SHAPES : REASON_HOST;
}

/* A name that no part has, for the parts of one replacement. */
static NameId bundle_name(ComparedParts *parts, char kind, uint32_t number)
{
    char *text = memory_format("\n%c%u", kind, number);
    NameId name = names_add(&parts->texts, text);
    free(text);
    return name;
}

static void bundle_within_place(ComparedParts *parts, ComparedPart *part, const PlaceFacts *place)
{
    part->grouped_at = part->at;
    bool is_replaced = is_replaced_work(part, place);
    if (is_replaced)
        part->grouped_at.name = bundle_name(parts, 'k', part->place);
    if (part->kind == STEP_PART_COLLECTIVE || part->kind == STEP_PART_PEERS)
        part->grouped_at.category = CATEGORY_COMMUNICATION;
    else if (part->at.name == NO_NAME && part->reason == REASON_WAITING)
        part->grouped_at.name = bundle_name(parts, 'w', part->kind);
    if (is_replaced || (part->kind == STEP_PART_HOST && part->at.operator_name != NO_NAME))
        part->grouped_at.category = place->category;
}

/* The time that a scope gained and lost through other numbers of calls. */
typedef struct {
    double gained_ns, lost_ns;
    uint32_t phase; /* of those parts; NO_NAME if they have several */
} ScopeBalance;

static bool is_unpaired(const ComparedPart *part, NameId scope_now)
{
    return part->reason == REASON_CALLS && scope_now != NONE;
}

/* A small loss next to a large gain is not what the gain replaced. */
static bool is_replacement(const ScopeBalance *balance)
{
    return fmin(balance->gained_ns, balance->lost_ns) > 0.05 * fmax(balance->gained_ns, balance->lost_ns);
}

/* Looks at the unpaired parts that have come up to a scope whose path has this length. Those that find no
 * counterpart there move up to its parent. */
static void pair_at_length(ComparedParts *parts, NameId scopes_now[], size_t length)
{
    ScopeBalance *balances = memory_zeroed(names_limit(&parts->texts), sizeof *balances);
    for (size_t i = 0; i < parts->list.count; i++) {
        const ComparedPart *part = &parts->list.items[i];
        if (!is_unpaired(part, scopes_now[i]) || names_length(&parts->texts, scopes_now[i]) != length)
            continue;
        ScopeBalance *balance = &balances[scopes_now[i]];
        bool is_first = balance->gained_ns == 0 && balance->lost_ns == 0;
        balance->phase = is_first || balance->phase == part->at.phase ? part->at.phase : NO_NAME;
        *(part->change_ns > 0 ? &balance->gained_ns : &balance->lost_ns) += fabs(part->change_ns);
    }
    for (size_t i = 0; i < parts->list.count; i++) {
        ComparedPart *part = &parts->list.items[i];
        NameId scope = scopes_now[i];
        if (!is_unpaired(part, scope) || names_length(&parts->texts, scope) != length)
            continue;
        if (is_replacement(&balances[scope])) {
            part->reason = REASON_OPERATORS;
            part->grouped_at = (PartAddress){balances[scope].phase, scope, NO_NAME,
                                             bundle_name(parts, 'o', 0), CATEGORY_OTHER};
        }
        scopes_now[i] = scope == NO_NAME ? NONE : scope_parent(&parts->texts, scope);
    }
    free(balances);
}

/* A child's path is longer than its parent's, so going by length visits the children first. */
static void pair_operators(ComparedParts *parts)
{
    NameId *scopes_now = memory_new(parts->list.count, sizeof *scopes_now);
    for (size_t i = 0; i < parts->list.count; i++)
        scopes_now[i] = parts->list.items[i].at.scope;
    for (int64_t longest = 0; longest >= 0;) {
        longest = -1;
        for (size_t i = 0; i < parts->list.count; i++)
            if (is_unpaired(&parts->list.items[i], scopes_now[i]))
                longest = value_max(longest, names_length(&parts->texts, scopes_now[i]));
        if (longest >= 0)
            pair_at_length(parts, scopes_now, longest);
    }
    free(scopes_now);
}

void parts_find_reasons(ComparedParts *parts)
{
    PlaceFacts *places = facts_of_places(parts);
    ARRAY_FOR_EACH (part, &parts->list) {
        part->reason = reason_of(parts, part, &places[part->place]);
        bundle_within_place(parts, part, &places[part->place]);
    }
    free(places);
    pair_operators(parts);
}
