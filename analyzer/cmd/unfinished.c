#include "cmd/unfinished.h"

#include "base/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Never freed, since a signal may come on any thread. */
struct Unfinished {
    Unfinished *earlier;
    atomic_bool forgotten;
    char path[];
};

static _Atomic(Unfinished *) latest;

/* The latest go first, so a folder is empty by its turn. */
void unfinished_remove_all(void)
{
    for (Unfinished *entry = latest; entry; entry = entry->earlier)
        if (!entry->forgotten && unlink(entry->path) != 0)
            rmdir(entry->path);
}

static void end_by_signal(int number)
{
    unfinished_remove_all();
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void catch_signals(void)
{
    static const int FATAL[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(FATAL); i++) {
        struct sigaction action;
        if (sigaction(FATAL[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(FATAL[i], &(struct sigaction){.sa_handler = end_by_signal}, NULL);
    }
    /* A file-size limit is then an error that we clean up after, not a death. */
    signal(SIGXFSZ, SIG_IGN);
}

Unfinished *unfinished_add(const char *path)
{
    Unfinished *entry = memory_zeroed(1, sizeof *entry + strlen(path) + 1);
    memcpy(entry->path, path, strlen(path) + 1);
    entry->earlier = latest;
    if (!entry->earlier)
        catch_signals();
    while (!atomic_compare_exchange_weak(&latest, &entry->earlier, entry))
        continue;
    return entry;
}

void unfinished_forget(Unfinished *entry)
{
    if (entry)
        entry->forgotten = true;
}
