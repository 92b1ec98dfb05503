/* The recorded command as a child process: starting it, passing signals on to it, and ending as it did. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* As env(1) has them. */
enum {
    EXIT_RECORD_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

typedef struct {
    pid_t pid;
    int wait_status;
    sigset_t passed_on, first_mask;

    /* A process of our group that only collects signals: one that it got too was sent to the whole group, so
     * the command already has it. */
    pid_t witness;
    int witness_input;
} Child;

/* Starts the command with our environment. Returns 0, or one of the statuses above with the error set. From
 * here on, the signals that would end this process are held back. */
int child_start(Child *child, char *const command[], Error *error);

/* Passes signals on, and reaps orphans as process 1 must, until the command has ended. */
void child_wait(Child *child);

/* Whether someone has asked this process to end since the command did. */
bool child_parent_interrupted(void);

/* Dies of the command's signal, if it did and this process can; else returns the status to exit with. */
int child_end_alike(const Child *child);
