/* Cuts a loop's calls into its iterations.
 *
 * An anchor may lie anywhere in the loop's body. Where the body starts shows at the loop's ends: the calls
 * before the first anchor repeat how a turn ends, and those from the last anchor on repeat how it begins.
 *
 *     init  A B C s  A B C s  A B C s  save      with the anchor B, a turn is B C s A
 *           ^                    ^^^^^           so an iteration starts one call before its anchor
 *
 * If the ends leave a choice or disagree, an iteration starts after a wait. Iterations at the ends that lack
 * much of the body are warm-up or teardown, and are left out. */
#pragma once

#include "model/loop/repetition.h"

typedef ARRAY(Turn) Iterations;

/* Each iteration but the last ends where the next starts. */
/* `known_start` is the position at which an iteration is known to start, or NONE. */
Iterations iterations_of(const CallSequence *sequence, const Repetition *loop, size_t known_start);
