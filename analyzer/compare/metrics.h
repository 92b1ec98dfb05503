/* A metric is a column of a view that `diff` and `gate` compare. metrics.def lists them. */
#pragma once

#include "analysis/view.h"
#include "compare/exemptions.h"

typedef enum {
#define METRIC(table, column, ...) METRIC_##table##_##column,
#include "compare/metrics.def"
#undef METRIC
    METRIC_COUNT
} MetricId;

typedef enum {
    ROLE_TOTAL,    /* it can fail a gate, even when the runs are too few for a statistical test */
    ROLE_CHECKED,  /* it can fail a gate; a time does so only if a test proves its rise */
    ROLE_EXPLAINS, /* it is shown as a cause, and never fails */
} MetricRole;

typedef struct Metric Metric;
struct Metric {
    const char *table, *column; /* as the table `changes`, a rules file and a summary name it */
    CellKind unit;              /* it must be the kind of the column */
    MetricRole role;

    /* The other fields are optional. This first group says how the figure is read from the view. */
    const char *view, *view_column; /* where the figure comes from, if not from `table` and `column` */
    /* Names a row of the view, or returns NULL to leave the row out; the caller frees the name. Rows with the
     * same name are combined. By default the name is the view's first text key, or "step" if it has none. */
    char *(*name_of)(const Table *table, size_t row);
    bool adds_up;        /* it is a derived sum, so it is divided by the number of steps too */
    bool is_per_run;     /* it is a sum, but is not divided by the number of steps */
    bool zero_if_absent; /* if the view has no rows, the figure for "step" is 0 and not unknown */
    int64_t least_kept;  /* rows below this amount per step are dropped, as they explain nothing */
    /* Another column of the table. The two figures differ only in rows where that column is exempt, so this
     * metric is shown and judged only there. An older summary that is said to lack this metric has this
     * figure in both columns. */
    const char *stands_in_for;

    /* These say how it is judged. */
    Exemption exemption;     /* the reason to give for ROLE_EXPLAINS */
    bool higher_is_better;   /* so its budget is a minimum; only for ROLE_EXPLAINS */
    bool is_work;            /* this time has no communication in it, even in a row that communicates */
    bool may_be_added;       /* a count or size that only the candidate has does not fail */
    bool counts_occurrences; /* it counts how often the row's kernel, call or allocation happens */
    bool is_growth;          /* it fails only where the candidate's value is above 0 */
    bool needs_step_rise; /* it may be waiting, so it fails only if step time rose by at least half as much */
    const char *budget;   /* its key in the [budgets] of a rules file */
    const char *budget_row; /* the name that the budget limits, if not "step"; it is never of a whole run */
    bool is_input; /* only a budget or request_mix.c reads it, so it is neither judged nor shown as it is */
    bool is_attributed; /* it is the part of the device's time that the row's host events launched */
    bool needs_kernels; /* its budget cannot be checked in a run that has no timed kernel */

    /* These say how it is shown. */
    bool names_kernels; /* its rows are kernels: notes show launch settings, and rules parse C++ names */
    bool names_calls;   /* its names hold runtime calls, which CUDA and HIP spell differently */
    bool names_errors;  /* its rows are failed calls: notes show their errors and lines */
    bool repeats_name;  /* its note repeats the name, which a terminal may have cut short */
};

extern const Metric all_metrics[METRIC_COUNT];

static inline MetricId metric_id(const Metric *metric)
{
    return metric - all_metrics;
}

/* Returns NULL if there is no such metric. Either name may be NULL. */
const Metric *metric_find(const char *table, const char *column);

ViewId metric_view(const Metric *metric);

/* Exempts a row of the metric's own view whose time is spent waiting. It reads the view's flag `communicates`
 * or its column `call_kind`, if it has one. */
Exemption metric_exemption_of_row(const Metric *metric, const Table *table, size_t row);

/* The index of the metric's column in a table of its view. It aborts, naming the metric, if metrics.def is
 * wrong. */
int metric_column(const Metric *metric, const Table *table);

/* What is true of all the metrics that share a table. */
typedef struct {
    const Metric *occurrences; /* the one that counts occurrences, or NULL */
    bool has_times, names_kernels;
    bool can_fail; /* some metric can fail, so a rules file may have a section for the table */
} MetricTable;

MetricTable metric_table_of(const Metric *metric);

/* The name of a row of the metric's view, or NULL if the metric leaves the row out. The caller frees it. */
char *metric_name_of_row(const Metric *metric, const Table *table, size_t row);
