/* Readies a run's tables for their reader: order, length, and details under their rows. */
#pragma once

#include "base/error.h"
#include "pipeline/tables.h"

typedef struct {
    const char *sort; /* a sort key such as "gpu-avg", a column's name, or NULL for each view's own order */
    size_t top;       /* rows to keep, or 0 for all */
    bool brief;  /* the default report: only rows that matter, and each view's own few unless `top` says */
    bool detail; /* operator_details becomes a part of operators */
} Presentation;

/* Checks that the sort key means something, and for a column's name that one of the views has it. */
bool present_check_sort(const char *sort, const TableRequest *request, Error *error);

/* Tells the request which rows will not be shown. */
void present_limit_rows(const Presentation *presentation, TableRequest *request);

void present_tables(Tables *tables, const Presentation *presentation);
