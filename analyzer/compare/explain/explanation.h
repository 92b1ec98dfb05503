/* Explains the change in step time by a few causes that add up to it. The stages are:
 *
 *   parts.c           puts the two sides' breakdowns side by side; older_parts.c makes do without them
 *   renamed_scopes.c  follows modules and ranges that only got another name
 *   renamed_code.c    does the same for host code
 *   shares.c          decides how much of the change each part accounts for
 *   reasons.c         decides why each part changed, and ties together parts that replace each other
 *   causes.c          groups the parts into causes
 *   subjects.c        finds what the parts of a cause have in common
 *   wording.c         puts each cause into words */
#pragma once

#include "compare/request_mix.h"

enum {
    CAUSE_TEXT,
    CAUSE_REASON,
    CAUSE_CHANGE,
    CAUSE_BASELINE,
    CAUSE_CANDIDATE,
    CAUSE_PHASE,
    CAUSE_MODULE,
    CAUSE_OPERATOR,
    CAUSE_CATEGORY,
    CAUSE_SOURCE,
    CAUSE_IS_DIFFUSE, /* hidden; see CauseSubject */
    CAUSE_DETAIL,
    CAUSE_COLUMN_COUNT
};

/* Fills the comparison's tables `explanation` and `replaced_kernels`. They have no rows if `step` is NULL. */
void explanation_make(Comparison *comparison, AlignedMetrics *aligned, const RequestMix *mix,
                      const Change *step);
