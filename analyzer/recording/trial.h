/* Records shell commands one after another, for a gate, in a folder that goes away unless it is to be kept.
 */
#pragma once

#include "base/error.h"

typedef struct {
    char *folder;
    bool kept, light;
} Trials;

/* With no folder to keep, a temporary one is made. Until trials_end(), a signal that would end this process
 * goes to the command first. */
bool trials_begin(Trials *trials, const char *folder_to_keep, bool light, Error *error);

/* Gives the trace's path, to be freed, or NULL. The trace before it may be gone then. The command's output is
 * shown only if it fails. */
char *trials_record(Trials *trials, const char *command, const char *name, Error *error);

/* Cleans up, and then dies of the signal if one came. */
void trials_end(Trials *trials);
