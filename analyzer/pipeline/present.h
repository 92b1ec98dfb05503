/* Prepares a run's tables for output: sorts them, cuts them to length, and puts details under their rows. */
#pragma once

#include "base/error.h"
#include "pipeline/tables.h"

typedef struct {
    const char *sort; /* a sort key such as "gpu-avg", a column's name, or NULL for each view's own order */
    size_t top;       /* rows to keep, or 0 for all */
    bool brief;  /* the default report: only rows that matter, and View.brief_rows of them unless `top` is set
                  */
    bool detail; /* operator_details becomes a part of operators */
} Presentation;

/* Checks that --sort is a known key, or a column of one of the requested views. */
bool present_check_sort(const char *sort, const TableRequest *request, Error *error);

/* Tells the request how many rows will be shown, so that the others need not be kept. */
void present_limit_rows(const Presentation *presentation, TableRequest *request);

void present_tables(Tables *tables, const Presentation *presentation);
