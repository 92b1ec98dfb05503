/* Takes the time spent waiting for other ranks out of a rank's findings. */
#pragma once

#include "analysis/findings/candidates.h"
#include "analysis/findings/wording.h"
#include "analysis/ranks/matching.h"

/* Applies the finding's RankWaitRule. Returns false if waiting for other ranks explains the cost. */
bool discount_rank_wait(FindingCandidate *candidate, const Matching *matching);

/* A sentence about that waiting, with a space before it, or nothing. */
Phrase sentence_rank_wait(const FindingCandidate *candidate, const Matching *matching);
