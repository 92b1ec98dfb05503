#include "cmd/cleanup.h"

#include "base/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Entries are never freed, because a signal handler may be reading them on any thread. */
struct CleanupEntry {
    CleanupEntry *earlier;
    atomic_bool cancelled;
    char path[];
};

static _Atomic(CleanupEntry *) latest;

/* The newest entry is removed first, so the files in a folder are gone before the folder is removed. */
void cleanup_run(void)
{
    for (CleanupEntry *entry = latest; entry; entry = entry->earlier)
        if (!entry->cancelled && unlink(entry->path) != 0)
            rmdir(entry->path);
}

static void end_by_signal(int number)
{
    cleanup_run();
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, as SIGHUP is under nohup, stays ignored. */
static void catch_signals(void)
{
    static const int FATAL[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(FATAL); i++) {
        struct sigaction action;
        if (sigaction(FATAL[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(FATAL[i], &(struct sigaction){.sa_handler = end_by_signal}, NULL);
    }
    /* A write past the file-size limit then fails with an error, instead of killing the process. */
    signal(SIGXFSZ, SIG_IGN);
}

CleanupEntry *cleanup_add(const char *path)
{
    CleanupEntry *entry = memory_zeroed(1, sizeof *entry + strlen(path) + 1);
    memcpy(entry->path, path, strlen(path) + 1);
    entry->earlier = latest;
    if (!entry->earlier)
        catch_signals();
    while (!atomic_compare_exchange_weak(&latest, &entry->earlier, entry))
        continue;
    return entry;
}

void cleanup_cancel(CleanupEntry *entry)
{
    if (entry)
        entry->cancelled = true;
}
