/* Chooses the main loop among the repetitions of a sequence.
 *
 * It starts with the outermost repetition that is regular, holds half of the work, and is not just the layers
 * of one pass. It then moves to an inner one if the outer turns out to be something that happens now and
 * then. With s for a wait:
 *
 *     (A s) x 10, norm, read ...         the inner loop: the outer is a convergence check
 *     shuffle, (A B s) x 1000 ...        the inner loop: the outer is an epoch
 *     assemble, (A s) x 30, update ...   the outer loop, which has work of its own around the inner
 *     (A B) x 4, update, norm, read ...  the outer loop: so few turns with no wait are its stages
 *     embed, (A B) x 12, head, s ...     the outer loop: nothing waits between the layers */
#pragma once

#include "model/loop/repetition.h"

/* Returns a repetition with no anchors if the sequence has no loop. If `known_launches` is not 0, a loop with
 * about that many launches in a turn is preferred. */
Repetition main_loop_of(const CallSequence *sequence, double known_launches);
