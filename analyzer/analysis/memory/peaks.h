/* Visits what each place holds at its peak in the selected steps. With --by step, it visits each step's peak.
 */
#pragma once

#include "analysis/memory/uses.h"
#include "analysis/tally.h"

typedef void PeakVisitor(Tally *tally, const Holdings *holdings, Where where);

void memory_peaks_visit(Tally *tally, PeakVisitor *visit);
