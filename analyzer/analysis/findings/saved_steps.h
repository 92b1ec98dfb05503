/* --keep-slow keeps the slow steps of a whole run, and only the last of its usual steps. One step of 1 s
 * among 1,000 of 10 ms costs the run 9%, but it is half of the trace if 100 usual steps are left. */
#pragma once

#include "analysis/findings/candidates.h"
#include "analysis/findings/wording.h"
#include "analysis/ranks/matching.h"

/* If a finding is about the saved steps, this makes its window and its steps those of the whole run. */
void count_overwritten_steps(FindingCandidate *candidate, const Matching *matching);

/* The saving in as many steps as were kept, by which findings can be compared. */
int64_t saving_in_kept_steps_ns(const FindingCandidate *candidate, const Matching *matching);

/* It is empty unless the finding is about the saved steps, and there was no room for some. */
Phrase sentence_lost_slow_steps(const FindingCandidate *candidate, const Matching *matching);
