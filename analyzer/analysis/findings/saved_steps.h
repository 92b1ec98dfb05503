/* --keep-slow keeps the slow steps of a whole run, and only the last of its usual steps. One step of 1 s
 * among 1,000 of 10 ms costs the run 9%, but it is half of the trace if 100 usual steps are left. A fault
 * that costs each step 2 ms has 18% of that run, but only 10% of the trace. */
#pragma once

#include "analysis/findings/candidates.h"
#include "analysis/findings/wording.h"
#include "analysis/ranks/matching.h"

/* Changes a finding's window, so that its share is that of the whole run. */
void count_overwritten_steps(FindingCandidate *candidate, const Matching *matching);

/* It is empty unless the share of this finding stands for slow steps that there was no room for. */
Phrase sentence_lost_slow_steps(const FindingCandidate *candidate, const Matching *matching);
