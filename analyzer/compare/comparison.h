/* Compares the runs of a baseline with those of a candidate, for `diff` and `gate`. The stages are:
 *
 *   whole_runs.c       decides whether inferred steps are used
 *   refusals.c         checks that the runs are complete, and alike enough to compare
 *   aligned_metrics.c  puts their measures side by side
 *   older_recorders.c  leaves out what an older release could not record
 *   older_baselines.c  exempts the time that an older release may have counted in another row
 *   criteria.c         chooses each row's threshold, and whether it may fail
 *   request_mix.c      compares the steps of serving engines by their kinds and sizes
 *   judge.c            gives each row its verdict
 *   changes.c          writes the rows into the table `changes`, and budgets.c adds the budgets
 *   explain/           finds the causes of the change in step time
 *   gate_result.c      sums a gate up, and says what it could not have seen */
#pragma once

#include "compare/looks.h"
#include "compare/measures.h"
#include "compare/rules.h"
#include "render/render.h"

/* One run's merged tables. The comparison does not own them. */
typedef struct {
    const char *name;
    const Table *run, *health, *notes, *peaks, *errors;
    const Table *launch_settings; /* only the first run of a side needs it */
    Table *measures;
    const Table *breakdown;          /* NULL for a summary that has none */
    int64_t warmup;                  /* the steps that are left out; comparison_make() fills it */
    bool lacks_metric[METRIC_COUNT]; /* the run is a summary from before that metric was added */
    const char *options;             /* the flags for steps and phases that it was read with, or NULL */
    int64_t given_peak_flops;        /* by --peak-flops, or 0 */
    int64_t unranked_traces;         /* how many of its traces do not state their rank */

    /* If the run was read from traces: how many repeat the rank of another, and how many files were joined to
     * an earlier cycle of their rank. */
    int64_t repeated_traces, joined_cycles;

    /* comparison_make() fills these; see whole_runs.h. */
    bool all_steps_inferred; /* each rank has inferred steps */
    bool as_one_step;        /* its steps are ignored, and the whole run is compared */
} ComparedRun;

/* Whether a column of the table `run` is set for any rank. */
static inline bool compared_run_has(const ComparedRun *run, const char *flag)
{
    for (size_t rank = 0; rank < run->run->row_count; rank++)
        if (table_cell(run->run, rank, flag).integer > 0)
            return true;
    return false;
}

/* Whether text and Markdown show a row. Failures and totals are shown first. */
typedef enum {
    SHOWN_NEVER,
    SHOWN_IF_ASKED, /* the explanation says it better, so it needs --top */
    SHOWN,
    SHOWN_FIRST
} Prominence;

/* The columns of the table `changes`. Those from CHANGE_UNIT on are hidden. */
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
    CHANGE_UNIT,         /* a CellKind */
    CHANGE_PROMINENCE,   /* a Prominence */
    CHANGE_CHECKED,      /* the row could have failed */
    CHANGE_INCONCLUSIVE, /* it was checked, and its verdict is VERDICT_INCONCLUSIVE */
    CHANGE_ORDER,        /* the rows are sorted by this, and then by CHANGE_SIZE */
    CHANGE_SIZE,
    CHANGE_COLUMN_COUNT
};

/* What the runs so far say about the budgets. A later value overrides an earlier one. */
typedef enum {
    BUDGETS_KEPT,
    BUDGETS_IN_DOUBT, /* a few runs fall on both sides of one */
    BUDGETS_EXCEEDED
} BudgetState;

typedef struct {
    ARRAY(ComparedRun) runs[SIDE_COUNT];
    Rules *rules;
    bool gating; /* false for a diff, which only adds a note where a gate would refuse */

    bool paired;   /* see JudgeOptions */
    Look look;     /* zeroed unless the gate may add runs */
    TimeUnit unit; /* of the times in sentences */

    /* comparison_make() fills these. The changes are sorted: failures first, then the largest. */
    Table *verdict, *notes, *changes, *explanation, *replaced_kernels;
    int64_t failures;
    BudgetState budgets;
    double baseline_step_ns; /* where the explanation starts from; NAN if step time is not compared */
    bool compares_whole_runs;
    bool step_needs_explaining; /* in a gate: its time changed, and that is what the reader wants to know */
    bool needs_more_runs;       /* see looks.h; if it is set, the tables are not complete */
} Comparison;

/* Whether compared_run_has() gives this answer for any run of a side. */
static inline bool side_has(const Comparison *comparison, Side side, const char *flag, bool answer)
{
    ARRAY_FOR_EACH (run, &comparison->runs[side])
        if (compared_run_has(run, flag) == answer)
            return true;
    return false;
}

/* The baseline may have no run, if the rules have budgets. It may be called again after runs were added. */
bool comparison_make(Comparison *comparison, Error *error);
void comparison_free(Comparison *comparison);

/* Adds a sentence to the table `notes`, unless it is already there. */
__attribute__((format(printf, 2, 3))) void comparison_note(Comparison *comparison, const char *format, ...);
