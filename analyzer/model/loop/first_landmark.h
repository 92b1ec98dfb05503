/* Finds the landmark with which a loop's iterations begin. A landmark is a launch that each turn has once, so
 * inner loops do not disturb their order. The first and the last time that all of them occur in that order
 * show where the cycle begins:
 *
 *     C  init   A x x B C   A x x x B C   A x B C   save
 *               ^^^^^^^^^                 ^^^^^^^             both say that A is the first
 *
 * A warm-up can mislead the first, and a trace that is cut off the last. */
#pragma once

#include "model/loop/repetition.h"

/* Returns its symbol, or NONE if the loop has no landmarks. */
uint32_t first_landmark_of(const CallSequence *sequence, const Repetition *loop);
