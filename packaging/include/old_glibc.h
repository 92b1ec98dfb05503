/* Defines what the sources use but the packages' glibc 2.17 lacks. It is included before every source file.
 * If the kernel is too old for a call, the call fails with ENOSYS, as it does with a newer glibc. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RENAME_NOREPLACE 1

static inline pid_t gettid(void)
{
    return syscall(SYS_gettid);
}

static inline int memfd_create(const char *name, unsigned flags)
{
    return syscall(SYS_memfd_create, name, flags);
}

static inline int renameat2(int old_folder, const char *old_path, int new_folder, const char *new_path,
                            unsigned flags)
{
    return syscall(SYS_renameat2, old_folder, old_path, new_folder, new_path, flags);
}

static inline const char *sigabbrev_np(int number)
{
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",       [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",     [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1",     [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM",     [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGVTALRM] = "VTALRM", [SIGPROF] = "PROF", [SIGPOLL] = "POLL",
        [SIGPWR] = "PWR",   [SIGSYS] = "SYS"};
    return (size_t)number < sizeof names / sizeof *names ? names[number] : NULL;
}
