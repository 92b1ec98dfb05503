/* What `start` and `stop` share: they differ only in what they ask for. */
#pragma once

#include "cmd/command.h"
#include "kernspan_run.h"

#define WINDOW_OPTIONS_HELP                                                                                  \
    "  --timeout TIME  how long to wait for the processes to answer (default 30s; 0 does not wait)\n\n"      \
    "TRACE is the folder that `kernspan record` is writing (default " KSPAN_DEFAULT_OUTPUT ").\n"

int window_run(int argc, char **argv, const Command *command, bool open);
