/* Compresses a raw trace file into the packed format, and stores the names of the functions in its stacks. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Until it is complete, the packed form of NAME.kspan is called .NAME.kspan.packing.
 */
#define PACK_SUFFIX ".packing"

/* How many bytes of records `record` lets gather before it packs them. */
#define PACK_EVERY_VARIABLE "KERNSPAN_PACK_EVERY"

enum {
    PACK_EVERY_MOST_BYTES = 64 << 20
};

typedef struct {
    int wait_status;           /* the wait status to store, or PACKED_NO_STATUS */
    bool (*interrupted)(void); /* is called before each block; may be NULL */
    /* Only the first attempt may. One that was killed has left closing segments, which a second would make
     * count. */
    bool may_work_in_place;
} PackOptions;

/* The raw file is replaced only after every record has been verified against the packed form, and the packed
 * file is on the disk. So after any failure the file reads as before. A file that is already packed is
 * skipped. */
bool pack_file(const char *path, const PackOptions *options, Error *error);
