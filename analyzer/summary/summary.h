/* A run, or a part of one, boiled down to tables that merge; and the text file that keeps it.
 * docs/summaries.md has the format. */
#pragma once

#include "analysis/view.h"
#include "compare/comparison.h"
#include "import/input.h"

#include <stdio.h>

#define SUMMARY_MAGIC "kernspan summary"
enum {
    SUMMARY_VERSION = 2
};

/* One of the files into which several tasks summarized a run. */
typedef struct {
    int64_t number, count; /* from 0; the count is 0 for a summary that is no part */
    uint64_t run_id, source_id;
} SummaryPart;

typedef struct {
    Table *tables[VIEW_COUNT];       /* not derived; NULL where not wanted */
    Table *measures;                 /* likewise */
    bool lacks_metric[METRIC_COUNT]; /* the summary was made before that metric was added */
    int64_t long_warmup_steps;
    char *options; /* the flags that made its steps and phases; NULL for none */

    /* How many traces it holds, and how many of those have only their position for a rank. */
    int64_t traces, placed_traces;
    SummaryPart part;
} Summary;

typedef struct {
    bool views[VIEW_COUNT];
    unsigned splits;
    bool measures;
} SummaryWants;

void summary_write(FILE *out, const Summary *summary);

bool summary_recognize(Input *input);

/* Declines, having read nothing, what is not a summary. The summary must be freed whatever the result. */
ImportResult summary_read(Input *input, const SummaryWants *wants, Summary *summary, Error *error);
/* The result refers to the summary's tables, which must include those of run_request_for_comparison(). */
ComparedRun summary_to_compare(const Summary *summary, const char *name);

void summary_free(Summary *summary);
