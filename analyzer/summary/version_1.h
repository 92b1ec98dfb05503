/* Migrates a summary of version 1 as it is read. That version kept several facts only inside text. They are
 * parsed here, once, so that no other code needs to know the old spellings. */
#pragma once

#include "summary/summary.h"

/* Returns the current name of a table of version 1. */
const char *version_1_table_name(const char *name);

/* An empty table with the columns that version 1 had in `measures`. */
Table *version_1_new_measures(void);

/* Adds the tables that the migration reads to those that the caller wants. */
SummaryWants version_1_wants(const SummaryWants *wants);

/* Migrates a summary that was read with version_1_wants(), and frees the tables that `wants` does not have.
 */
void version_1_migrate(Summary *summary, const SummaryWants *wants);
