/* The environment that puts the recorder into the processes that this one starts. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* The real path of the recorder that was built or installed with this command, to be freed; or NULL. */
char *environment_find_recorder(Error *error);

/* Sets the variables of kernspan_run.h that name no option, and adds the recorder to LD_PRELOAD. */
bool environment_prepare(const char *recorder, const char *folder, uint64_t run_start_unix_ns, Error *error);

/* The value of TMPDIR, or else "/tmp". */
const char *environment_temporary_folder(void);
