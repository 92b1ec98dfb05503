/* A group is all the parts that changed for one kind of reason at some address, where each piece of the
 * address may be left open. Going down from the whole step, a group can be narrowed to a phase, to a module
 * or all its repeated layers, and to a category of work, an operator or a kernel.
 *
 * The best group is one whose change is large, and is also large for its size. Its score is the change, times
 * the square root of the fraction that it changed by. The best group becomes a cause, its parts are taken out
 * of all others, and so on.
 *
 * Example: in a step of 100 ms, one MLP of 10 ms gets 5 ms slower, of which 3 ms are in its backward pass.
 *
 *     group                      change  its time  score
 *     the whole step                  5       105   1.09
 *     that MLP                        5        15   2.89   <- the cause
 *     its backward pass               3         9   1.73 */
#include "compare/explain/causes.h"

#include "compare/explain/scopes.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_CAUSES = 6,
    MOST_GROUPS_TAKEN = 24
};

/* A cause that is smaller than this fraction of the largest is left in the rest. */
#define LEAST_FRACTION 0.05

#define REASON_BIT(name) (1U << REASON_##name)

/* The sets of reasons that a cause can have. Some often come together, so one cause can have them all. */
enum {
    OTHER_WORK = REASON_BIT(CALLS) | REASON_BIT(SHAPES) | REASON_BIT(OPERATORS),
    OTHER_SPEED = REASON_BIT(KERNELS) | REASON_BIT(SPEED)
};
static const unsigned reason_sets[] = {OTHER_WORK,          OTHER_SPEED,       REASON_BIT(HOST),
                                       REASON_BIT(WAITING), REASON_BIT(CALLS), REASON_BIT(SHAPES)};

typedef struct {
    PartAddress at; /* NO_NAME and CATEGORY_OTHER leave a piece open */
    double time_ns; /* of all its parts, whatever their reasons */
    double change_ns[REASON_COUNT];
} PartGroup;

typedef struct {
    PartAddress at;
    unsigned reasons;
    double change_ns;
} FoundCause;

typedef struct {
    ComparedParts *parts;
    OuterScopes outer;
    ARRAY(PartGroup) groups;
    IdMap addresses, index;
    ARRAY(FoundCause) causes; /* each with all repeated layers as its scope */
} CauseFinder;

static void add_to_group(CauseFinder *finder, PartAddress at, const ComparedPart *part, double sign)
{
    uint32_t *work = id_map_at(&finder->addresses, (uint64_t)at.operator_name << 32 | at.name, at.category);
    if (*work == NONE)
        *work = finder->addresses.count;
    uint32_t *index = id_map_at(&finder->index, (uint64_t)at.phase << 32 | at.scope, *work);
    if (*index == NONE) {
        *index = finder->groups.count;
        *array_push(&finder->groups) = (PartGroup){.at = at};
    }
    PartGroup *group = &finder->groups.items[*index];
    double exposed_ns =
        fmax(part->figures[BASELINE][FIGURE_EXPOSED_NS], part->figures[CANDIDATE][FIGURE_EXPOSED_NS]);
    group->time_ns += sign * fmax(exposed_ns, fabs(part->change_ns));
    group->change_ns[part->reason] += sign * part->change_ns;
}

static void add_to_groups_in(CauseFinder *finder, NameId phase, NameId scope, const ComparedPart *part,
                             double sign)
{
    const PartAddress *at = &part->grouped_at;
    add_to_group(finder, (PartAddress){.phase = phase, .scope = scope}, part, sign);
    if (at->category != CATEGORY_OTHER)
        add_to_group(finder, (PartAddress){phase, scope, .category = at->category}, part, sign);
    if (at->operator_name != NO_NAME)
        add_to_group(finder, (PartAddress){phase, scope, .operator_name = at->operator_name}, part, sign);
    if (at->name != NO_NAME)
        add_to_group(finder, (PartAddress){phase, scope, .name = at->name}, part, sign);
    if (at->name != NO_NAME && at->operator_name != NO_NAME)
        add_to_group(finder, (PartAddress){phase, scope, at->operator_name, at->name, CATEGORY_OTHER}, part,
                     sign);
}

/* With a sign of -1, it takes the part out of them again. */
static void add_to_groups(CauseFinder *finder, const ComparedPart *part, double sign)
{
    const NameId *scope = outer_scopes_of(&finder->outer, &finder->parts->texts, part->grouped_at.scope);
    do {
        add_to_groups_in(finder, NO_NAME, *scope, part, sign);
        if (part->grouped_at.phase != NO_NAME)
            add_to_groups_in(finder, part->grouped_at.phase, *scope, part, sign);
    } while (*scope++ != NO_NAME);
}

static bool is_open_or(uint32_t wanted, uint32_t given)
{
    return wanted == 0 || wanted == given;
}

static bool is_in_group(CauseFinder *finder, const ComparedPart *part, PartAddress group)
{
    const PartAddress *at = &part->grouped_at;
    if (!is_open_or(group.phase, at->phase) || !is_open_or(group.category, at->category) ||
        !is_open_or(group.operator_name, at->operator_name) || !is_open_or(group.name, at->name))
        return false;
    const NameId *scope = outer_scopes_of(&finder->outer, &finder->parts->texts, at->scope);
    while (*scope != group.scope && *scope != NO_NAME)
        scope++;
    return *scope == group.scope;
}

/* How much a group is preferred as a cause, from 0 to 1. How fast a kernel runs has to do with its kind of
 * work, and seldom with the module that launched it. Waits of different sorts have nothing to do with each
 * other. Nor have more calls here and other shapes there, unless they are in one module. */
static double preference_for(const PartAddress *at, unsigned reasons)
{
    bool names_work = at->category != CATEGORY_OTHER || at->operator_name != NO_NAME || at->name != NO_NAME;
    bool is_anywhere = !names_work && at->scope == NO_NAME;
    if (reasons == OTHER_SPEED)
        return names_work ? 1 : 0.5;
    if (reasons == REASON_BIT(WAITING))
        return names_work;
    if (reasons == OTHER_WORK)
        return !is_anywhere;
    return reasons == REASON_BIT(HOST) || is_anywhere;
}

static double change_for(const PartGroup *group, unsigned reasons)
{
    double change_ns = 0;
    for (int reason = 0; reason < REASON_COUNT; reason++)
        change_ns += reasons >> reason & 1 ? group->change_ns[reason] : 0;
    return change_ns;
}

/* It has no reasons if no group is large enough. */
static FoundCause best_group(const CauseFinder *finder, double least_ns)
{
    FoundCause best = {0};
    double best_score = 0;
    ARRAY_FOR_EACH (group, &finder->groups) {
        for (size_t i = 0; i < COUNT_OF(reason_sets); i++) {
            double change_ns = change_for(group, reason_sets[i]), size_ns = fabs(change_ns);
            if (size_ns < least_ns)
                continue;
            double score = preference_for(&group->at, reason_sets[i]) * size_ns *
                           sqrt(size_ns / fmax(group->time_ns, size_ns));
            if (score > best_score) {
                best = (FoundCause){group->at, reason_sets[i], change_ns};
                best_score = score;
            }
        }
    }
    return best;
}

static bool is_same_cause(const FoundCause *a, const FoundCause *b)
{
    return a->at.phase == b->at.phase && a->at.scope == b->at.scope &&
           a->at.operator_name == b->at.operator_name && a->at.name == b->at.name &&
           a->at.category == b->at.category && a->reasons == b->reasons &&
           (a->change_ns > 0) == (b->change_ns > 0);
}

/* The same change in another of the repeated layers joins the cause that has it. Returns NONE if there is no
 * room for a new cause. */
static uint32_t number_of(CauseFinder *finder, FoundCause cause)
{
    cause.at.scope = scope_of_all_layers(&finder->parts->texts, cause.at.scope);
    ARRAY_FOR_EACH (other, &finder->causes)
        if (is_same_cause(other, &cause))
            return other - finder->causes.items;
    if (finder->causes.count == MOST_CAUSES)
        return NONE;
    *array_push(&finder->causes) = cause;
    return finder->causes.count - 1;
}

static void take_parts(CauseFinder *finder, const FoundCause *cause, uint32_t number)
{
    ARRAY_FOR_EACH (part, &finder->parts->list) {
        if (part->cause != NONE || !(cause->reasons >> part->reason & 1) ||
            !is_in_group(finder, part, cause->at))
            continue;
        part->cause = number;
        add_to_groups(finder, part, -1);
    }
}

uint32_t causes_find(ComparedParts *parts, double least_ns)
{
    CauseFinder finder = {.parts = parts};
    ARRAY_FOR_EACH (part, &parts->list)
        add_to_groups(&finder, part, 1);
    for (int taken = 0; taken < MOST_GROUPS_TAKEN; taken++) {
        FoundCause cause = best_group(&finder, least_ns);
        uint32_t number = cause.reasons ? number_of(&finder, cause) : NONE;
        if (number == NONE)
            break;
        least_ns = fmax(least_ns, LEAST_FRACTION * fabs(cause.change_ns));
        take_parts(&finder, &cause, number);
    }
    uint32_t count = finder.causes.count;
    outer_scopes_free(&finder.outer);
    array_free(&finder.groups);
    id_map_free(&finder.addresses);
    id_map_free(&finder.index);
    array_free(&finder.causes);
    return count;
}
