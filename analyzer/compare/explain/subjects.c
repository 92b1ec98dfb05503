#include "compare/explain/subjects.h"

#include "compare/explain/scopes.h"

#include <math.h>
#include <stdlib.h>

#define COMMON_SHARE 0.9

typedef enum {
    PROPERTY_PHASE,
    PROPERTY_OPERATOR,
    PROPERTY_NAME,
    PROPERTY_CATEGORY,
    PROPERTY_KIND,
    PROPERTY_REASON,
    PROPERTY_SIDE,
    PROPERTY_SCOPE /* a part has several */
} PartProperty;

/* For each value of each property, the change of the parts that have it. */
typedef struct {
    IdMap index;
    ARRAY(double) amounts;
    double total_ns;
} PropertySums;

static double *sum_at(PropertySums *sums, PartProperty property, uint32_t value)
{
    uint32_t *index = id_map_at(&sums->index, property, value);
    if (*index == NONE) {
        *index = sums->amounts.count;
        *array_push(&sums->amounts) = 0;
    }
    return &sums->amounts.items[*index];
}

static uint32_t property_of(const ComparedPart *part, PartProperty property)
{
    const uint32_t values[] = {[PROPERTY_PHASE] = part->at.phase,
                               [PROPERTY_OPERATOR] = part->at.operator_name,
                               [PROPERTY_NAME] = part->at.name,
                               [PROPERTY_CATEGORY] = part->grouped_at.category,
                               [PROPERTY_KIND] = part->kind,
                               [PROPERTY_REASON] = part->reason,
                               [PROPERTY_SIDE] = part_is_on_device(part)};
    return values[property];
}

static void add_part(PropertySums *sums, OuterScopes *outer, ComparedParts *parts, const ComparedPart *part)
{
    sums->total_ns += fabs(part->change_ns);
    for (int property = 0; property < PROPERTY_SCOPE; property++)
        *sum_at(sums, property, property_of(part, property)) += fabs(part->change_ns);
    for (const NameId *scope = outer_scopes_of(outer, &parts->texts, part->at.scope); *scope != NO_NAME;
         scope++)
        *sum_at(sums, PROPERTY_SCOPE, *scope) += fabs(part->change_ns);
}

static bool is_common(PropertySums *sums, PartProperty property, uint32_t value)
{
    return *sum_at(sums, property, value) >= COMMON_SHARE * sums->total_ns;
}

/* Returns the most frequent value. */
static uint32_t leading_value(PropertySums *sums, const ComparedParts *parts, uint32_t cause,
                              PartProperty property)
{
    uint32_t best = 0;
    double best_ns = -1;
    ARRAY_FOR_EACH (part, &parts->list) {
        double amount_ns = part->cause == cause ? *sum_at(sums, property, property_of(part, property)) : -1;
        if (amount_ns > best_ns) {
            best = property_of(part, property);
            best_ns = amount_ns;
        }
    }
    return best;
}

static uint32_t common_value(PropertySums *sums, const ComparedParts *parts, uint32_t cause,
                             PartProperty property, uint32_t otherwise)
{
    uint32_t value = leading_value(sums, parts, cause, property);
    return is_common(sums, property, value) ? value : otherwise;
}

/* The list of a scope's outer scopes goes from the narrowest to the widest. */
static NameId common_scope(PropertySums *sums, OuterScopes *outer, ComparedParts *parts,
                           const ComparedPart *largest)
{
    const NameId *scope = outer_scopes_of(outer, &parts->texts, largest->at.scope);
    while (*scope != NO_NAME && !is_common(sums, PROPERTY_SCOPE, *scope))
        scope++;
    return *scope;
}

static int by_change(const void *left, const void *right, void *direction)
{
    const Contributor *a = left, *b = right;
    double difference = (b->change_ns - a->change_ns) * *(double *)direction;
    return difference != 0 ? (difference > 0 ? 1 : -1) : (a->name > b->name) - (a->name < b->name);
}

static void add_up(CauseSubject *subject, const ComparedParts *parts, uint32_t cause)
{
    IdMap index = {0};
    double direction = subject->change_ns > 0 ? 1 : -1;
    ARRAY_FOR_EACH (part, &parts->list) {
        if (part->cause != cause)
            continue;
        subject->hidden_ns += part->hidden_ns;
        for (int side = 0; side < SIDE_COUNT && part_is_on_device(part) == subject->is_on_device; side++)
            subject->own_ns[side] += part->figures[side][FIGURE_OWN_NS];
        if (part->reason == subject->reason &&
            (!subject->largest || direction * part->change_ns > direction * subject->largest->change_ns))
            subject->largest = part;
        NameId name = part->at.operator_name != NO_NAME ? part->at.operator_name
                      : part->kind != STEP_PART_CODE    ? part->at.name
                                                        : NO_NAME;
        uint32_t *position = id_map_at(&index, name, 0);
        if (*position == NONE) {
            *position = subject->contributors.count;
            *array_push(&subject->contributors) = (Contributor){name, 0};
        }
        subject->contributors.items[*position].change_ns += part->change_ns;
    }
    if (subject->contributors.count > 0)
        qsort_r(subject->contributors.items, subject->contributors.count, sizeof(Contributor), by_change,
                &direction);
    id_map_free(&index);
}

CauseSubject subject_of_cause(ComparedParts *parts, uint32_t cause)
{
    CauseSubject subject = {0};
    PropertySums sums = {0};
    OuterScopes outer = {0};
    ARRAY_FOR_EACH (part, &parts->list) {
        if (part->cause != cause)
            continue;
        subject.change_ns += part->change_ns;
        add_part(&sums, &outer, parts, part);
    }
    subject.reason = leading_value(&sums, parts, cause, PROPERTY_REASON);
    subject.is_on_device = leading_value(&sums, parts, cause, PROPERTY_SIDE);
    subject.kind = common_value(&sums, parts, cause, PROPERTY_KIND, STEP_PART_KIND_COUNT);
    add_up(&subject, parts, cause);
    /* The host may be faster in all, and yet slower at the moments when the GPU has nothing to do. */
    subject.only_delays = subject.reason == REASON_HOST &&
                          (subject.own_ns[CANDIDATE] - subject.own_ns[BASELINE]) * subject.change_ns < 0;
    subject.common = (PartAddress){
        .phase = common_value(&sums, parts, cause, PROPERTY_PHASE, NO_NAME),
        .scope = subject.largest ? common_scope(&sums, &outer, parts, subject.largest) : NO_NAME,
        .operator_name = common_value(&sums, parts, cause, PROPERTY_OPERATOR, NO_NAME),
        .name = common_value(&sums, parts, cause, PROPERTY_NAME, NO_NAME),
        .category = common_value(&sums, parts, cause, PROPERTY_CATEGORY, CATEGORY_OTHER),
    };
    subject.is_diffuse = subject.reason == REASON_HOST && subject.common.scope == NO_NAME &&
                         subject.common.operator_name == NO_NAME && subject.largest &&
                         fabs(subject.largest->change_ns) < fabs(subject.change_ns) / 4 &&
                         subject.contributors.count > 3;
    outer_scopes_free(&outer);
    id_map_free(&sums.index);
    array_free(&sums.amounts);
    return subject;
}
