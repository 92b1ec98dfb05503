/* Writes a short trace as a series of blocks, which is version 1 of the packed format. */
#pragma once

#include "import/native/file.h"
#include "recording/pack.h"

/* `file` is raw, has no segments, and is listed. `descriptor` is an empty file. */
bool packed_blocks_write(const NativeFile *file, int descriptor, const PackOptions *options, Error *error);
