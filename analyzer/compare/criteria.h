/* Decides what each row is judged by: its threshold, floor and tolerance, and whether it may fail at all.
 * These come from the row's metric first, and then from the user's rules. */
#pragma once

#include "compare/aligned_metrics.h"

/* Fills the inputs of each Change, and marks each rule that matched a row. */
void criteria_choose(AlignedMetrics *aligned, Rules *rules);
