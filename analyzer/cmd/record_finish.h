/* What `record` does after its command has ended: it packs the traces, and tells the user what was recorded.
 */
#pragma once

#include "recording/child.h"
#include "recording/folder.h"
#include "recording/program.h"

typedef struct {
    const char *output; /* the run's folder */
    bool force, append, raw, quiet;
    bool starts_paused; /* no window is open at the start, because of --paused, --delay or --steps */

    char **command;
    Program program;
    Claim claim;
    char *outer_claim;     /* see nesting.h */
    size_t removed_traces; /* how many left the folder while the command ran */
    Child child;
    Folder folder; /* lists only this run's traces */
} Recording;

/* Returns whether anything was recorded. */
bool record_finish(Recording *recording);
