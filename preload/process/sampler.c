#include "process/sampler.h"

#include "base/table.h"
#include "interpreter/interpreter.h"
#include "interpreter/peek.h"
#include "process/helper.h"
#include "process/samples.h"
#include "process/thread_files.h"
#include "process/window.h"
#include "trace/definitions.h"

#include <string.h>

#define PERIOD_NS (2 * MILLISECOND_NS)
#define PAUSED_PERIOD_NS (10 * MILLISECOND_NS)
#define LONGEST_PERIOD_NS (200 * MILLISECOND_NS)
/* New stacks are costly, and come in bursts. So this much unused CPU time can be saved up. The sampler also
 * gets that much when the second step begins, so that a short run has enough samples of its steps. */
#define MOST_SAVED_NS ((int64_t)(20 * MILLISECOND_NS))

/* On a core that the program also uses, a sample costs about as much again in the caches. */
enum {
    CORE_DIVISOR = 300,
    STEPS_BEFORE_BONUS = 2
};

static bool is_running;
static uint32_t steps_begun; /* It counts only up to STEPS_BEFORE_BONUS. */

/* The sampler earns CPU time for the sleep that it asks for, and sleeps until it is out of debt. */
typedef struct {
    int64_t saved_ns;
    uint64_t used_ns;
} Budget;

/* The sleep varies at random, so that the samples cannot fall into step with a loop of the program. */
static uint64_t next_sleep_ns(Budget *budget)
{
    uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t saved_ns = budget->saved_ns - (int64_t)(used_ns - budget->used_ns);
    uint64_t period_ns = saved_ns < 0 ? (uint64_t)-saved_ns * CORE_DIVISOR : 0;
    period_ns = period_ns < PERIOD_NS           ? PERIOD_NS
                : period_ns < LONGEST_PERIOD_NS ? period_ns
                                                : LONGEST_PERIOD_NS;
    saved_ns += (int64_t)(period_ns / CORE_DIVISOR);
    *budget = (Budget){saved_ns < MOST_SAVED_NS ? saved_ns : MOST_SAVED_NS, used_ns};
    return period_ns / 2 + hash_mix(now_ns(), used_ns) % period_ns;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "kernspan-python");
    Budget budget = {MOST_SAVED_NS, 0};
    bool has_had_bonus = false;
    while (helper_is_running()) {
        bool is_sampling = window_is_open() && interpreter_is_running();
        uint32_t steps = LOAD(steps_begun);
        if (!has_had_bonus && (has_had_bonus = steps >= STEPS_BEFORE_BONUS))
            budget.saved_ns = MOST_SAVED_NS;
        if (is_sampling)
            samples_take();
        else
            samples_forget();
        futex_wait(&steps_begun, steps, is_sampling ? next_sleep_ns(&budget) : PAUSED_PERIOD_NS);
    }
    STORE(is_running, false);
    return unused;
}

void sampler_start(void)
{
    static bool has_failed; /* A forked child does not repeat the note. */
    if (!python.minor || has_failed)
        return;
    int error = peek_try();
    const char *what = error ? "process_vm_readv" : "pthread_create";
    STORE(is_running, true);
    if (error || (error = start_own_thread(run))) {
        STORE(is_running, false);
        has_failed = true;
        note("Python's threads are not sampled, because %s failed: %s. Operators and waits still have their "
             "lines.",
             what, strerror(error));
    }
}

void sampler_note_step(void)
{
    if (LOAD(steps_begun) >= STEPS_BEFORE_BONUS || ADD(steps_begun, 1) != STEPS_BEFORE_BONUS ||
        !LOAD(is_running))
        return;
    PRESERVE_THREAD_STATE;
    futex_wake(&steps_begun);
}

bool sampler_is_running(void)
{
    return LOAD(is_running);
}

void sampler_after_fork(void)
{
    is_running = false;
    steps_begun = 0;
    samples_after_fork();
    thread_files_after_fork();
}
