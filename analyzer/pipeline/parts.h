/* Keeps count of the parts of a shared-out summary as they are merged, so that one that is missing is
 * noticed. */
#pragma once

#include "summary/summary.h"

typedef struct {
    uint64_t run_id;
    ARRAY(bool) seen;
} PartsSeen;

/* Takes any summary's part. Fails for one of another run, or one seen before. */
bool parts_note(PartsSeen *parts, const SummaryPart *part, Error *error);

/* Counts what is missing in the summary's health, and names it in its notes. */
void parts_report_missing(const PartsSeen *parts, Summary *summary);
