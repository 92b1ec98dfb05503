/* The runs' measures side by side: a row for each that any run has after its warm-up, with how it is to be
 * judged. */
#pragma once

#include "compare/comparison.h"

typedef struct {
    const char *launches[SIDE_COUNT]; /* a kernel's launch shapes, or NULL */
    const char *exemption;            /* why it cannot fail, or NULL */
    bool waits;
} Remarks;

typedef struct {
    Trial trial;
    Table *rows; /* keyed by table, name and metric; the arrays run beside it */
    ARRAY(Change) changes;
    ARRAY(Remarks) remarks;
    ARRAY(double) values;
    int64_t fewest_steps, most_steps; /* of any run, after its warm-up */
} Lineup;

/* Marks each rule that matched. The lineup must be freed even if this fails. */
bool lineup_make(Lineup *lineup, Comparison *comparison, Error *error);
void lineup_free(Lineup *lineup);
