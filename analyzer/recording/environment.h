/* Prepares the environment so that child processes load the recorder. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Returns the real path of the recorder that was built or installed with this command, or NULL with the error
 * set. The caller frees the result. */
char *environment_find_recorder(Error *error);

/* Exports the absolute path of the folder and the start time of the run, and adds the recorder to LD_PRELOAD.
 */
bool environment_prepare(const char *recorder, const char *folder, uint64_t run_start_unix_ns, Error *error);

/* The value of TMPDIR, or else "/tmp". */
const char *environment_temporary_folder(void);
