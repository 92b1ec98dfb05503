/* Finds out whether a run's folder, and not the program, is why traces are missing. */
#pragma once

#include "recording/folder.h"

/* Begins to note what is removed from the folder. Returns a descriptor, or -1 if that is not possible. */
int folder_watch_removals(const char *path);

/* How many traces were deleted or moved away since then. */
size_t folder_count_removals(int watch);

/* Returns the errno value with which a page cannot be written in the folder, or 0 if it can. */
int folder_write_error(const Claim *claim);
