/* The parts of a step (analysis/breakdown/step_parts.h) on both sides of a comparison, as means over the
 * runs. */
#pragma once

#include "compare/aligned_metrics.h"
#include "compare/breakdown.h"
#include "model/work_categories.h"

typedef enum {
    REASON_CALLS,
    REASON_SHAPES,
    REASON_OPERATORS, /* others took their place */
    REASON_KERNELS,   /* the same operator launches other kernels */
    REASON_SPEED,     /* the same kernels take another time */
    REASON_HOST,      /* the host takes another time for the same calls */
    REASON_WAITING,
    REASON_COUNT
} ChangeReason;

/* Where a part is. The texts are in ComparedParts.texts, and each may be NO_NAME. */
typedef struct {
    NameId phase, scope, operator_name, name;
    WorkCategory category;
} PartAddress;

typedef struct {
    PartAddress at;
    StepPartKind kind;
    uint32_t place; /* the same for all the parts with one phase, scope and operator */
    double figures[SIDE_COUNT][FIGURE_COUNT];
    double sizes[SIDE_COUNT];       /* of one call; 0 if not known */
    const char *shapes[SIDE_COUNT]; /* may be NULL */
    const char *source;             /* the candidate's if it has one; may be NULL */

    double change_ns; /* its share of the change in step time */
    double hidden_ns; /* the change of its device time that does not reach the step, because the host is
                         slower */
    ChangeReason reason;
    /* The address by which it is grouped. Parts that replace each other have the same, so no cause has only
     * one side of a replacement. */
    PartAddress grouped_at;
    uint32_t cause; /* NONE until a cause takes it */
} ComparedPart;

typedef struct {
    Names texts;
    ARRAY(ComparedPart) list;
    /* For each place, the part that counts the calls of its operator, or NONE. */
    ARRAY(uint32_t) counters;
    IdMap places, index;
    double overlap_ns, idle_ns; /* changes of step time that no part accounts for; see shares.c */
} ComparedParts;

/* Returns false, and adds nothing, if a run has no breakdown. */
bool parts_from_breakdowns(ComparedParts *parts, const Comparison *comparison);

/* Makes coarser parts, with no phases or modules, from the measures. */
void parts_from_measures(ComparedParts *parts, const Comparison *comparison, AlignedMetrics *aligned,
                         const Change *step);

/* Finds or adds a part. `texts` are its phase, scope, operator and name; each may be NULL. The pointer is
 * valid until the next part is added. */
ComparedPart *parts_at(ComparedParts *parts, StepPartKind kind, const char *const texts[4]);
void parts_free(ComparedParts *parts);

void parts_follow_renamed_scopes(ComparedParts *parts);
void parts_follow_renamed_code(ComparedParts *parts);
void parts_find_shares(ComparedParts *parts);
void parts_find_reasons(ComparedParts *parts);

static inline const char *parts_text(const ComparedParts *parts, NameId id)
{
    return id == NO_NAME ? NULL : names_text(&parts->texts, id);
}

static inline bool part_is_on_device(const ComparedPart *part)
{
    return part->kind >= STEP_PART_KERNEL;
}

/* Whether it is a kernel that computes, or a copy. */
static inline bool part_is_work(const ComparedPart *part)
{
    return part->kind == STEP_PART_KERNEL || part->kind == STEP_PART_TRANSFER;
}

static inline double part_rise(const ComparedPart *part, PartFigure figure)
{
    return part->figures[CANDIDATE][figure] - part->figures[BASELINE][figure];
}

/* Returns 1 if the candidate makes more calls of it, -1 if fewer, and otherwise 0. */
int part_trend(const ComparedPart *part);

/* The part that counts the calls of this part's operator, or NULL. */
const ComparedPart *part_counter(const ComparedParts *parts, const ComparedPart *part);
