/* The device's time, which is CLOCK_MONOTONIC, and the threads that the doubles keep in the background. */
#pragma once

#include <stdint.h>

int64_t sim_now_ns(void);
void sim_nap(int64_t ns);
/* Returns within about a microsecond of the deadline, where the scheduler allows. */
void sim_wait_until(int64_t deadline_ns);
/* Starts a detached thread that takes no signal. */
void sim_start_thread(void *(*body)(void *));
