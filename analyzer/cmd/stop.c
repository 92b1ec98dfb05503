/* `stop`: closes the window of a running program. */
#include "cmd/window.h"

extern const Command stop_command;

static int run(int argc, char **argv)
{
    return window_run(argc, argv, &stop_command, false);
}

const Command stop_command = {
    "stop", "stop recording it, and let it run on",
    "usage: kernspan stop [--timeout TIME] [TRACE]\n\n"
    "Closes the window in every process of a run. The trace is then complete, and the "
    "program goes on.\n\n" WINDOW_OPTIONS_HELP,
    run};
