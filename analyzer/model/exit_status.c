#include "model/exit_status.h"

#include "base/text.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static const char *const ENDING_WORDS[ENDING_COUNT] = {
    [ENDING_UNKNOWN] = "",  [ENDING_EXIT] = "exit",       [ENDING_SIGNAL] = "signal",
    [ENDING_EXEC] = "exec", [ENDING_RUNNING] = "running", [ENDING_CUT_SHORT] = "cut short"};

ExitStatus exit_status_of_wait(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return (ExitStatus){ENDING_SIGNAL, WTERMSIG(wait_status)};
    return (ExitStatus){ENDING_EXIT, WEXITSTATUS(wait_status)};
}

ExitStatusText exit_status_text(ExitStatus status)
{
    ExitStatusText result;
    const char *word = ENDING_WORDS[status.ending];
    if (status.ending == ENDING_SIGNAL && sigabbrev_np(status.number))
        snprintf(result.text, sizeof result.text, "SIG%s", sigabbrev_np(status.number));
    else if (status.ending == ENDING_SIGNAL || status.ending == ENDING_EXIT)
        snprintf(result.text, sizeof result.text, "%s %d", word, status.number);
    else
        snprintf(result.text, sizeof result.text, "%s", word);
    return result;
}

/* Gives 0 for a name that this system does not have. */
static int signal_named(const char *abbreviation)
{
    for (int number = 1; number < NSIG; number++)
        if (text_equal(sigabbrev_np(number), abbreviation))
            return number;
    return 0;
}

static int number_at_end(const char *text)
{
    const char *space = strrchr(text, ' ');
    long number = space ? strtol(space + 1, NULL, 10) : 0;
    return number >= INT_MIN && number <= INT_MAX ? (int)number : 0;
}

ExitStatus exit_status_parse(const char *text)
{
    if (!text)
        return (ExitStatus){ENDING_UNKNOWN, 0};
    if (text_starts_with(text, "SIG"))
        return (ExitStatus){ENDING_SIGNAL, signal_named(text + strlen("SIG"))};
    for (Ending ending = ENDING_EXIT; ending < ENDING_COUNT; ending++) {
        ExitStatus status = {ending, number_at_end(text)};
        if (text_equal(exit_status_text(status).text, text))
            return status;
    }
    return (ExitStatus){ENDING_UNKNOWN, 0};
}

bool exit_status_is_failure(ExitStatus status)
{
    if (status.ending == ENDING_SIGNAL)
        return status.number != SIGTERM && status.number != SIGINT;
    return status.ending == ENDING_EXIT && status.number != 0;
}
