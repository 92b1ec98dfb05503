/* Prepares a run's tables for output: sorts them, cuts them to length, and puts details under their rows. */
#pragma once

#include "base/error.h"
#include "pipeline/tables.h"

/* What --sort takes besides a column's name: each Statistic of the host's time, then each of the device's. */
enum {
    SORT_KEY_COUNT = 2 * STATISTIC_COUNT
};
extern const char *const sort_keys[SORT_KEY_COUNT];

typedef struct {
    const char *sort; /* a sort key such as "gpu-avg", a column's name, or NULL for each view's own order */
    size_t top;       /* rows to keep in every table, or 0 */
    size_t rows[VIEW_COUNT]; /* otherwise, rows to keep in each table, or 0 for all */
    bool brief;              /* the default report; see View.nonzero_columns */
    bool detail;             /* operator_details becomes a part of operators */
} Presentation;

/* Checks that --sort is a known key, or a column of one of the requested views. */
bool present_check_sort(const char *sort, const TableRequest *request, Error *error);

/* Tells the request how many rows will be shown, so that the others need not be kept. */
void present_limit_rows(const Presentation *presentation, TableRequest *request);

void present_table(ViewId id, Table *table, const Presentation *presentation);
void present_tables(Tables *tables, const Presentation *presentation);
