/* Joins the findings of a long trace's stretches into those of the whole rank. */
#pragma once

#include "analysis/findings/candidates.h"

/* Whether two are the same problem at the same place. */
bool candidates_agree(const FindingCandidate *a, const FindingCandidate *b);

/* Both are of one kind. The result refers to their texts. */
FindingCandidate candidates_join(const FindingCandidate *earlier, const FindingCandidate *later);

/* Makes a joined finding one about the whole run, whose `window_ns` and `steps` are in `run`. Returns false
 * if it is too small for that, although it mattered in some stretches. */
bool candidate_widen(FindingCandidate *candidate, const FindingCandidate *run);
