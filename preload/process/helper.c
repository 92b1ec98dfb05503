#include "process/helper.h"

#include "device/output.h"
#include "device/timing.h"
#include "process/sampler.h"
#include "process/slow_steps.h"
#include "process/window.h"
#include "trace/definitions.h"
#include "trace/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TICK_NS (100 * MILLISECOND_NS)
#define ROUNDS_BETWEEN_CHECKS 4
#define REQUEST_TIMEOUT_NS (5 * SECOND_NS)

static struct {
    pid_t running_in;
    uint32_t wakes;    /* a futex: each request increments it */
    uint32_t served;   /* a futex: the value that `wakes` had when the last completed round began */
    uint32_t requests; /* HelperRequest bits */
} helper;

static THREAD_LOCAL bool is_helper;

/* If the main thread has called pthread_exit, the process ends only when its last thread does. The helper
 * must then exit too, or it would keep the process alive. The check costs more than the rest of an idle
 * round, so most rounds skip it. */
static bool only_helper_is_left(void)
{
    static unsigned rounds;
    if (++rounds % ROUNDS_BETWEEN_CHECKS)
        return false;
    char stat[1024];
    read_small_file("/proc/self/stat", stat, sizeof stat);
    const char *field = strrchr(stat, ')');
    if (!field || strncmp(field, ") Z", 3) != 0)
        return false;
    enum {
        FIELDS_FROM_NAME_TO_THREADS = 18
    };
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_THREADS; i++)
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) <= 2 + sampler_is_running();
}

/* Does one round of the helper's work. Returns the time at which the next round is due. */
static uint64_t do_round(uint32_t requests)
{
    if (requests & HELPER_FINISH)
        timing_finish();
    else
        timing_drain();
    slow_steps_follow_others();
    uint64_t next_ns = window_tick(now_ns() + TICK_NS);
    STORE(file_header->alive_ns, now_ns());
    return next_ns;
}

static void *run(void *unused)
{
    is_helper = true;
    pthread_setname_np(pthread_self(), "kernspan");
    do {
        uint32_t wakes = LOAD(helper.wakes);
        uint64_t next_ns = do_round(EXCHANGE(helper.requests, 0));
        STORE(helper.served, wakes);
        futex_wake(&helper.served);
        uint64_t now = now_ns();
        futex_wait(&helper.wakes, wakes, next_ns > now ? next_ns - now : 0);
    } while (LOAD(helper.requests) || !only_helper_is_left());
    STORE(helper.running_in, 0);
    return unused;
}

void helper_start(void)
{
    STORE(helper.running_in, getpid());
    int error = start_own_thread(run);
    if (error) {
        STORE(helper.running_in, 0);
        note("The recorder could not start its thread (%s), so timers, start and stop do nothing, and a kill "
             "loses device events.",
             strerror(error));
    }
}

bool helper_is_running(void)
{
    return LOAD(helper.running_in) != 0;
}

void helper_wake(void)
{
    ADD(helper.wakes, 1);
    futex_wake(&helper.wakes);
}

void helper_request(HelperRequest request)
{
    PRESERVE_THREAD_STATE;
    if (is_helper || !LOAD(helper.running_in)) {
        do_round(request);
        return;
    }
    if (LOAD(helper.running_in) != getpid())
        return;
    SET_BITS(helper.requests, request);
    uint32_t ticket = ADD(helper.wakes, 1);
    futex_wake(&helper.wakes);
    uint64_t progress = output_count(), deadline_ns = now_ns() + REQUEST_TIMEOUT_NS;
    for (uint32_t served; (int32_t)((served = LOAD(helper.served)) - ticket) < 0;) {
        if (output_count() != progress) {
            progress = output_count();
            deadline_ns = now_ns() + REQUEST_TIMEOUT_NS;
        }
        if (now_ns() > deadline_ns)
            return;
        futex_wait(&helper.served, served, TICK_NS);
    }
}

void helper_after_fork(void)
{
    memset(&helper, 0, sizeof helper);
}
