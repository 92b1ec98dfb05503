/* `start`: opens the window of a running program. */
#include "cmd/window.h"

extern const Command start_command;

static int run(int argc, char **argv)
{
    return window_run(argc, argv, &start_command, true);
}

const Command start_command = {"start", "start recording a program that is running under `record`",
                               "usage: kernspan start [--timeout TIME] [TRACE]\n\n"
                               "Opens a window in every process of a run, such as one that `record --paused` "
                               "started.\n\n" WINDOW_OPTIONS_HELP,
                               run};
