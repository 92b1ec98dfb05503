/* The last lines of the default report: the command that is most worth running next. */
#pragma once

#include "brief/profile.h"

typedef struct {
    char *purpose, *command;
} NextCommand;

/* `inputs` has the traces and the options that say how to read them, as a shell's words. The caller frees
 * both texts. */
NextCommand brief_next(const RunProfile *profile, const char *inputs);
