/* Wrappers of the C library's sleeps. The GPU may fall idle while the thread that feeds it sleeps, and
 * without a record the report could only name the CUDA calls before and after. A Python program has samples
 * instead.
 *
 * The record is written after the sleep, so a thread that is cancelled or killed in one leaves nothing open.
 */
#include "base/libraries.h"
#include "base/options.h"
#include "intercept/mpi_polls.h"
#include "interpreter/interpreter.h"
#include "process/window.h"
#include "trace/definitions.h"
#include "trace/stacks.h"
#include "trace/thread.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define SLEEPS(X) X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep)

DEFINE_NEXT_FUNCTIONS(SLEEPS)

/* Returns the time, or 0 if this sleep is not recorded. One between two polls is a part of their wait. */
static uint64_t sleep_begins(void)
{
    const Thread *thread = this_thread;
    bool is_wanted = thread && thread->has_launched && !thread->call_count && !thread->open_operators &&
                     !python.minor && options.stacks != STACKS_OFF;
    uint64_t start_ns = is_wanted && window_is_open() ? now_ns() : 0;
    return start_ns && is_spinning(start_ns) ? 0 : start_ns;
}

/* A signal handler may have interrupted the recorder, or the C library. It runs with its signal blocked,
 * unless it was installed with SA_NODEFER. Signals that the thread always blocks are no sign of a handler:
 * servers block some in their workers, and programs inherit some from a launcher such as perf. */
static bool may_be_in_signal_handler(const Thread *thread)
{
    return (thread_blocked_signals() & ~thread->usual_signal_mask) != 0;
}

/* MPI and the driver sleep too, as in MPI_Finalize. */
static bool is_in_runtime_library(const void *caller)
{
    static const char *const names[] = {"/libmpi", "/libopen-", "/mca_",   "/libpmix",
                                        "/libuc",  "/libnccl",  "/libcuda"};
    Dl_info info = {0};
    for (size_t i = 0; i < COUNT_OF(names) && (info.dli_fname || dladdr(caller, &info)); i++)
        if (info.dli_fname && strstr(info.dli_fname, names[i]))
            return true;
    return false;
}

static void sleep_ends(const char *name, uint64_t start_ns, const void *caller)
{
    if (!start_ns)
        return;
    PRESERVE_THREAD_STATE;
    KspanCall call = {.start_ns = start_ns, .end_ns = now_ns()};
    if (!this_thread || !window_is_open() || may_be_in_signal_handler(this_thread) ||
        stacks_may_interrupt_recorder() || is_in_runtime_library(caller))
        return;
    uint32_t id = definitions_name(name);
    call.name = id <= UINT16_MAX ? (uint16_t)id : 0;
    call.stack = stacks_take();
    KspanCall *record = thread_reserve(this_thread, sizeof call);
    if (!record)
        return;
    *record = call;
    record_commit(&record->head, KSPAN_SLEEP, 0, sizeof call);
}

#define RECORD_SLEEP(name, ...)                                                                              \
    uint64_t start_ns = sleep_begins();                                                                      \
    __auto_type result = next_##name()(__VA_ARGS__);                                                         \
    sleep_ends(#name, start_ns, __builtin_return_address(0));                                                \
    return result

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): they differ between versions of glibc
EXPORT unsigned sleep(unsigned seconds)
{
    RECORD_SLEEP(sleep, seconds);
}

EXPORT int usleep(useconds_t microseconds)
{
    RECORD_SLEEP(usleep, microseconds);
}

EXPORT int nanosleep(const struct timespec *length, struct timespec *left)
{
    RECORD_SLEEP(nanosleep, length, left);
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    RECORD_SLEEP(clock_nanosleep, clock, flags, time, left);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
