/* A summary holds the tables of a run, or of a part of one, in a form that can merge with other summaries.
 * docs/summaries.md describes its file. */
#pragma once

#include "analysis/view.h"
#include "compare/comparison.h"
#include "import/input.h"

#include <stdio.h>

#define SUMMARY_MAGIC "kernspan summary"
enum {
    SUMMARY_VERSION = 2,
    MOST_SUMMARY_BYTES = 1 << 30 /* A larger file is not read. */
};

/* When several tasks summarize one run, each file that they write is a part. */
typedef struct {
    int64_t number, count; /* the number starts at 0; the count is 0 if the summary is not a part */
    uint64_t run_id, source_id;
} SummaryPart;

typedef struct {
    Table *tables[VIEW_COUNT];       /* without their derived columns; NULL if not asked for */
    Table *measures;                 /* NULL if not asked for */
    Table *breakdown;                /* it comes with the measures, but an older summary has none */
    bool lacks_metric[METRIC_COUNT]; /* the summary was made before that metric was added */
    int64_t long_warmup_steps;
    StatedPeaks peaks; /* the flags that it was made with */
    char *options;     /* the flags for steps and phases that it was made with, or NULL */

    /* How many traces it holds, and how many of those state no rank and so were numbered by their position.
     */
    int64_t traces, unranked_traces;
    SummaryPart part;
} Summary;

typedef struct {
    bool views[VIEW_COUNT];
    unsigned splits;
    bool measures;
} SummaryWants;

void summary_write(FILE *out, const Summary *summary);

/* How many bytes summary_write() would write. */
int64_t summary_size(const Summary *summary);

bool summary_recognize(Input *input);

/* Returns NOT_A_TRACE, without consuming any input, if the input is not a summary. The caller must free the
 * summary whatever the result. */
ImportResult summary_read(Input *input, const SummaryWants *wants, Summary *summary, Error *error);
/* The result refers to the summary's tables, which must include those of run_request_for_comparison(). */
ComparedRun summary_to_compare(const Summary *summary, const char *name);

void summary_free(Summary *summary);
