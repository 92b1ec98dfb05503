/* Runs the recorded command as a child process, forwards signals to it, and exits the way it did. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* These are the statuses that env(1) uses. */
enum {
    EXIT_RECORD_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

typedef struct {
    pid_t pid;
    int wait_status;
    sigset_t forwarded, original_mask;

    /* The witness is an idle process in our process group. If it received a signal too, that signal was sent
     * to the whole group, so the command already has it and it must not be forwarded. */
    pid_t witness;
    int witness_input;
} Child;

/* Starts the command with our environment. Returns 0, or sets the error and returns one of the statuses
 * above. After this call, the signals that would end this process are blocked. */
int child_start(Child *child, char *const command[], Error *error);

/* Forwards signals until the command has ended. It also reaps orphans, as a container's process 1 must. */
void child_wait(Child *child);

/* Whether SIGINT, SIGTERM or SIGQUIT has arrived since the command ended. */
bool child_parent_interrupted(void);

/* If a signal killed the command, this kills our process with the same signal. Otherwise, or if the signal
 * cannot kill us because we are process 1, it returns the status to exit with. */
int child_copy_exit(const Child *child);
