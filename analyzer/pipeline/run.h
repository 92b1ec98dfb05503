/* From the paths of a run to its tables. */
#pragma once

#include "pipeline/models.h"
#include "pipeline/tables.h"

/* Collects, merges and derives. The tables must be freed even if it fails. */
bool tables_of_run(char *const paths[], size_t path_count, const ReadOptions *options,
                   const TableRequest *request, Tables *tables, Error *error);
