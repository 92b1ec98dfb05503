/* Fills a comparison's table `changes`. */
#pragma once

#include "compare/aligned_metrics.h"

Table *changes_new_table(bool of_whole_runs);

/* What a row of `changes` says, apart from its note. */
typedef struct {
    const char *table, *name;
    const Metric *metric;
    double baseline, candidate;
    Verdict verdict;
    bool fails;
} ChangeRow;

/* Adds a row, marks it as checked and SHOWN_FIRST, and counts it if it fails. The returned pointer is
 * valid until the next row is added. */
Cell *changes_add(Comparison *comparison, const ChangeRow *change);

/* Adds a row for each aligned row. judge_changes() must have run. */
void changes_add_judged(Comparison *comparison, const AlignedMetrics *aligned);

/* Tells the rows of added and removed kernels what they are paired with. explanation_make() must have run. */
void changes_note_replaced_kernels(Comparison *comparison);
