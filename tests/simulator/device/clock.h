/* The device's clock, which is CLOCK_MONOTONIC, and a way for the doubles to start background threads. */
#pragma once

#include <stdint.h>

int64_t sim_now_ns(void);
void sim_sleep(int64_t ns);
/* Returns within about a microsecond of the deadline, where the scheduler allows. */
void sim_wait_until(int64_t deadline_ns);
/* Starts a detached thread with all signals blocked. */
void sim_start_thread(void *(*body)(void *));
