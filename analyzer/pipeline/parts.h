/* Keeps track of the parts of a summary that several tasks wrote, so that a missing part is noticed when they
 * are merged. */
#pragma once

#include "summary/summary.h"

typedef struct {
    uint64_t run_id;
    ARRAY(bool) seen;
} PartsSeen;

/* Records that a summary was read; one that is not a part is ignored. Fails for a part of another run, and
 * for a part that was read before. */
bool parts_add(PartsSeen *parts, const SummaryPart *part, Error *error);

/* Counts the missing parts in the summary's health table, and lists them in its notes. */
void parts_report_missing(const PartsSeen *parts, Summary *summary);
