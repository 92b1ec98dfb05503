/* Turns a raw trace file into a packed one, and stores the names of the functions in its stacks. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* A file is written under this name, with the trace's own before it and a dot before that, until it is whole.
 */
#define PACK_SUFFIX ".packing"

typedef struct {
    int wait_status;           /* that the run is to show, or PACKED_NO_STATUS */
    bool (*interrupted)(void); /* asked now and then; may be NULL */
} PackOptions;

/* Replaces the file only once all of its records have been read back from the packed form, and that is on the
 * disk. So whatever fails, the raw file is left as it was. A file that is already packed is left too. */
bool pack_file(const char *path, const PackOptions *options, Error *error);
