/* How a traced process ended. */
#pragma once

#include <stdbool.h>

typedef enum {
    ENDING_UNKNOWN,   /* Other profilers do not record how the process ended. */
    ENDING_EXIT,      /* "exit 1" */
    ENDING_SIGNAL,    /* "SIGKILL", or "signal 35" for a signal that has no name */
    ENDING_EXEC,      /* "exec": another program replaced the process. */
    ENDING_RUNNING,   /* "running": the process has not ended yet. */
    ENDING_CUT_SHORT, /* "cut short": the process is gone, and nobody saw how it ended. */
    ENDING_COUNT
} Ending;

/* A zeroed status is unknown. */
typedef struct {
    Ending ending;
    int number; /* the exit code or the signal's number; 0 for the other endings */
} ExitStatus;

typedef struct {
    char text[sizeof "signal -2147483648"];
} ExitStatusText;

/* Converts a status that waitpid() returned. */
ExitStatus exit_status_of_wait(int wait_status);

/* The spelling in tables, summaries and exports. It is empty for an unknown status. */
ExitStatusText exit_status_text(ExitStatus status);

/* The inverse of exit_status_text(). NULL and any other text give an unknown status. */
ExitStatus exit_status_parse(const char *text);

/* A nonzero exit code is a failure, and so is any signal but SIGTERM and SIGINT, which are the usual ways to
 * stop a server. If one of those two cost the trace some events, the trace counts as truncated instead. */
bool exit_status_is_failure(ExitStatus status);
