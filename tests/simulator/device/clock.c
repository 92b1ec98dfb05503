#include "device/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

/* A sleep can overshoot by about this much, so the last part of a wait is a busy loop. */
#define SPIN_NS 100000

int64_t sim_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void sim_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

void sim_wait_until(int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - sim_now_ns()) > 0;)
        if (left_ns > SPIN_NS)
            sim_sleep(left_ns - SPIN_NS);
}

void sim_start_thread(void *(*body)(void *))
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) != 0)
        abort();
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
