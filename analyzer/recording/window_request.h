/* Asks every process that records into a folder to start or stop recording. kernspan_run.h has the protocol.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Sends the request, and waits until each running process has carried it out. `processes` gets the number
 * that did, which is 0 if the run has not recorded anything yet. It fails if the run has ended, or if a
 * process does not answer in time. With a timeout of 0, it does not wait. */
bool window_request(const char *folder, bool open, uint64_t timeout_ns, size_t *processes, Error *error);
