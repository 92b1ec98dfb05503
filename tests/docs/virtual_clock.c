/* A clock that does not depend on the machine's load. It is linked into the manual's ./app.
 *
 * The manual gates ./app against itself. With real host times, a busy machine can make one side slower, and
 * the gate then rightly fails. So this file replaces clock_gettime() and nanosleep() for the whole process,
 * including the recorder and the simulated device. Time advances only on the main thread: by 100 ns for each
 * reading of the clock, and by the requested time for each sleep. Every run of the program then takes the
 * same time. */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_READING = 100,
    NS_PER_SECOND = 1000000000
};

static _Atomic int64_t elapsed_ns;

static int64_t ns_of(const struct timespec *time)
{
    return time->tv_sec * NS_PER_SECOND + time->tv_nsec;
}

static int64_t advance(int64_t ns)
{
    bool is_main_thread = gettid() == getpid();
    return is_main_thread ? atomic_fetch_add(&elapsed_ns, ns) + ns : atomic_load(&elapsed_ns);
}

/* Both clocks start at their real values. The first reading happens before any other thread exists. */
static int64_t start_ns(clockid_t clock)
{
    static struct timespec monotonic, realtime;
    if (!realtime.tv_sec) {
        syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &monotonic);
        syscall(SYS_clock_gettime, CLOCK_REALTIME, &realtime);
    }
    return ns_of(clock == CLOCK_REALTIME ? &realtime : &monotonic);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library uses reserved names
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME)
        return (int)syscall(SYS_clock_gettime, clock, time);
    int64_t ns = start_ns(clock) + advance(NS_PER_READING);
    *time = (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    return 0;
}

/* It also really sleeps, because the caller may be waiting for another thread. */
int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    advance(ns_of(duration));
    return (int)syscall(SYS_nanosleep, duration, remaining);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
