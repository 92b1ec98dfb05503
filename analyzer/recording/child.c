#include "recording/child.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Job-control signals already reach the whole job, and a fault such as SIGSEGV is this process's own. All
 * other signals are forwarded. */
static void list_forwarded(sigset_t *signals)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigfillset(signals);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        sigdelset(signals, kept[i]);
}

/* The witness is `cat` reading from a pipe, so it ends when we do, and `pkill kernspan` does not reach it. It
 * inherits our blocked signals, so each one that it receives shows as pending in /proc. */
static void start_witness(Child *child)
{
    int ends[2];
    child->witness = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    child->witness = fork();
    if (child->witness == 0) {
        dup2(ends[0], STDIN_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        close(STDERR_FILENO);
        execve("/bin/cat", (char *[]){"cat", NULL}, (char *[]){NULL});
        _exit(EXIT_NOT_FOUND);
    }
    close(ends[0]);
    child->witness_input = ends[1];
    if (child->witness < 0)
        close(ends[1]);
}

static void stop_witness(Child *child)
{
    if (child->witness <= 0)
        return;
    close(child->witness_input);
    kill(child->witness, SIGKILL);
    waitpid(child->witness, NULL, 0);
    child->witness = -1;
}

static bool witness_has(const Child *child, int signal)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", child->witness);
    FILE *status = fopen(line, "re");
    unsigned long long pending = 0;
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "ShdPnd:", strlen("ShdPnd:")) == 0)
            pending = strtoull(line + strlen("ShdPnd:"), NULL, 16);
    if (status)
        fclose(status);
    return pending >> (signal - 1) & 1;
}

/* No signal may reach the command twice, because many programs stop saving their work on a second Ctrl-C. A
 * pending signal cannot be cleared from outside, so a witness that has seen one is replaced. */
static bool was_sent_to_the_group(Child *child, const siginfo_t *signal)
{
    enum {
        SENDER_GRACE_US = 10000
    };
    bool seen = child->witness > 0 && witness_has(child, signal->si_signo);
    if (!seen && child->witness > 0) {
        usleep(SENDER_GRACE_US);
        seen = witness_has(child, signal->si_signo);
    }
    if (seen) {
        stop_witness(child);
        start_witness(child);
    }
    bool from_keyboard =
        signal->si_code == SI_KERNEL && (signal->si_signo == SIGINT || signal->si_signo == SIGQUIT);
    return seen || from_keyboard;
}

static _Noreturn void exec_command(const Child *child, char *const command[],
                                   const struct sigaction *on_child_end, int failures)
{
    sigaction(SIGCHLD, on_child_end, NULL);
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
    execvp(command[0], command);
    int cause = errno;
    _exit(write(failures, &cause, sizeof cause) < 0 ? EXIT_RECORD_FAILED : EXIT_CANNOT_RUN);
}

int child_start(Child *child, char *const command[], Error *error)
{
    int failures[2];
    struct sigaction inherited;
    *child = (Child){.pid = -1};
    list_forwarded(&child->forwarded);
    sigprocmask(SIG_BLOCK, &child->forwarded, &child->original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    if (pipe2(failures, O_CLOEXEC) != 0 || (child->pid = fork()) < 0) {
        error_set(error, "cannot start a process: %s", strerror(errno));
        return EXIT_RECORD_FAILED;
    }
    if (child->pid == 0)
        exec_command(child, command, &inherited, failures[1]);
    close(failures[1]);
    start_witness(child);
    int cause = 0;
    bool failed = read(failures[0], &cause, sizeof cause) > 0;
    close(failures[0]);
    if (!failed)
        return 0;
    waitpid(child->pid, NULL, 0);
    stop_witness(child);
    error_set(error, "%s: %s%s", command[0], strerror(cause),
              cause == ENOENT ? " (is its interpreter missing?)" : "");
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Reaps every child that has ended. Returns whether the command was one of them. */
static bool reap(Child *child)
{
    bool ended = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == child->pid) {
            child->wait_status = status;
            ended = true;
        } else if (pid == child->witness) {
            close(child->witness_input);
            child->witness = -1;
        }
    }
    return ended;
}

void child_wait(Child *child)
{
    siginfo_t signal;
    while (!reap(child)) {
        if (sigwaitinfo(&child->forwarded, &signal) < 0 || signal.si_signo == SIGCHLD)
            continue;
        if (!was_sent_to_the_group(child, &signal) || getpgid(child->pid) != getpgrp())
            kill(child->pid, signal.si_signo);
    }
    stop_witness(child);

    /* Discard the signals that are still pending, because they were meant for the command. */
    while (sigtimedwait(&child->forwarded, NULL, &(struct timespec){0}) > 0)
        continue;
}

bool child_parent_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGQUIT);
}

int child_copy_exit(const Child *child)
{
    enum {
        SHELL_SIGNAL_BASE = 128
    };
    if (WIFEXITED(child->wait_status))
        return WEXITSTATUS(child->wait_status);
    int number = WTERMSIG(child->wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); /* our core dump must not replace the command's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    kill(getpid(), number);
    return SHELL_SIGNAL_BASE + number;
}
