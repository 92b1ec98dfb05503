/* Writes a long trace as segments with an index, which is version 2 of the packed format. */
#pragma once

#include "recording/pack.h"
#include "recording/segment_writer.h"

/* `file` is not packed, but may have segments, and is listed. `descriptor` is an empty file. */
bool packed_segments_write(const NativeFile *file, int descriptor, const PackOptions *options, Error *error);

/* Packs the rest of a file in the file itself. Until its header is replaced, in one write, the new segments
 * do not count. The raw chunks then become holes. `file` is open for writing. */
bool packed_segments_close_in_place(const NativeFile *file, const char *path, const PackOptions *options,
                                    Error *error);
