/* Compares runs: checks that they can be compared, lines their measures up, has them judged, and makes
 * tables. */
#pragma once

#include "compare/judge.h"
#include "compare/rules.h"
#include "table/table.h"

/* One run's merged tables, which stay their owner's. */
typedef struct {
    const char *name;
    const Table *run, *health;
    const Table *notes, *peaks; /* either may be NULL */
    Table *measures;
    const char *options; /* the flags that made its steps and phases, or NULL */
    int64_t unranked_traces;
} ComparedRun;

/* Whether a person is shown a row. Failures and totals are shown first. */
typedef enum {
    SHOWN_NOT,
    SHOWN,
    SHOWN_FIRST
} Prominence;

enum {
    CHANGE_TABLE,
    CHANGE_NAME,
    CHANGE_METRIC,
    CHANGE_BASELINE,
    CHANGE_CANDIDATE,
    CHANGE_DIFFERENCE,
    CHANGE_RELATIVE,
    CHANGE_VERDICT,
    CHANGE_FAILS,
    CHANGE_P_VALUE,
    CHANGE_NOTE,
    CHANGE_PROMINENCE, /* a Prominence */
    CHANGE_CHECKED,    /* it could have failed */
    CHANGE_ORDER,
    CHANGE_SIZE,
    CHANGE_COLUMN_COUNT
};

typedef struct {
    ARRAY(ComparedRun) runs[SIDE_COUNT];
    Rules *rules;
    bool gating; /* else a diff, for which every doubt is only a note */

    /* Made by comparison_make(). The changes are in order: failures, then the largest. */
    Table *verdict, *notes, *changes;
    int64_t failures;
} Comparison;

/* There may be no baseline run if the rules have budgets. */
bool comparison_make(Comparison *comparison, Error *error);
void comparison_free(Comparison *comparison);
