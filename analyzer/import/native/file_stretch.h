/* Collects what one file has for an interval of time, as pieces that the importer reads like a whole file's.
 *
 * Those are the host records that start in the interval, the earlier ones that still matter (earlier.h), and
 * the device events that run in it or were launched in it. Blocks that lie wholly inside are read in place.
 * Those at its ends are filtered into memory. */
#pragma once

#include "import/native/indexed_file.h"

typedef struct {
    NativeFile file; /* a copy that has those pieces; it shares the descriptor */
    ARRAY(Bytes) memory;
} FileStretch;

/* The times are in the file's clock, and both are included. Free the result even after a failure. */
bool file_stretch_collect(FileStretch *stretch, const IndexedFile *indexed, uint64_t from_ns,
                          uint64_t until_ns, Error *error);
void file_stretch_free(FileStretch *stretch);
