/* Records shell commands one after another for `gate`. The traces go into a temporary folder, or into the one
 * that
 * --keep names. */
#pragma once

#include "base/error.h"

typedef struct {
    char *folder;
    bool kept, light;
} RunSeries;

/* If `folder_to_keep` is NULL, a temporary folder is created. Until run_series_end(), SIGINT, SIGTERM and
 * SIGHUP are forwarded to the running command. */
bool run_series_begin(RunSeries *series, const char *folder_to_keep, bool light, Error *error);

/* Returns the trace's path, which the caller frees, or NULL on failure. In a temporary folder, this deletes
 * the previous trace. The command's output is shown only if the command fails. */
char *run_series_record(RunSeries *series, const char *command, const char *name, Error *error);

/* Removes a temporary folder. If a signal arrived, it then kills this process with that signal. */
void run_series_end(RunSeries *series);
