/* --keep-slow: times each step, and has the ring save the stretch around one that is much slower than the
 * recent ones. A step is timed from its start to the next one's, so a checkpoint between two steps counts. */
#pragma once

#include <stdint.h>

void slow_steps_note_start(int64_t number);

/* Saves the stretches that other processes of the run have reported. The helper calls this in each round. */
void slow_steps_follow_others(void);

void slow_steps_after_fork(void);
