/* Reads the pieces of one file. Worker threads read and decompress them in parallel. Host pieces and device
 * pieces wait in two queues, and each queue's parser receives its pieces in order, one at a time. */
#pragma once

#include "import/native/file_import.h"

/* Each counts the records that it loses in the trace's health. */
bool scheduler_read_definitions(FileImport *import, const ImportOptions *options, Error *error);
bool scheduler_read_events(FileImport *import, const ImportOptions *options, Error *error);

int64_t piece_lost_events(const NativeFile *file, const FilePiece *piece, PieceResult result,
                          const Records *records);

/* The most events that are read at once. */
int64_t native_most_events(const ImportOptions *options);
