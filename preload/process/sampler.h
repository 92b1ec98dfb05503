/* The sampler is a thread that looks at every Python thread about every 2 ms, and writes a KspanSample for
 * each. It sends no signal, takes no lock of the program's, and does not stop the threads. It looks less
 * often if it would otherwise use over 1/300 of a core. It ends when the helper does. */
#pragma once

#include <stdbool.h>

/* Does nothing in a process without Python, or if stacks are off. */
void sampler_start(void);

/* Call this when a step begins. The sampler looks more often for a while from the second step on. */
void sampler_note_step(void);

bool sampler_is_running(void);
void sampler_after_fork(void);
