/* Opening and closing the window of every process that records into a folder. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Makes the request, and waits until each running process has carried it out. `processes` is how many did;
 * none, if the run has yet to record anything. It is an error if the run has ended, or a process does not
 * answer. */
bool window_request(const char *folder, bool open, uint64_t patience_ns, size_t *processes, Error *error);
