/* The importer of kernspan's own trace files, raw or packed. */
#pragma once

#include "import/import.h"

enum {
    NATIVE_RECOGNIZE_BYTES = 8
};

/* Whether a file that starts with these bytes is one of ours. Give it NATIVE_RECOGNIZE_BYTES, or the whole of
 * a shorter file. */
bool native_recognize(const void *first_bytes, size_t length);

/* Takes all recognized files of one run at once, and appends a source for each rank, in the order of the
 * ranks: the rank's own process first, then its helpers. The paths are copied. The files must be regular
 * files, not compressed by another tool. */
bool native_group(char *const paths[], size_t count, SourceList *sources, Error *error);

/* Adds the trace of a source that native_group() made. */
bool native_import(const Source *source, const ImportOptions *options, TraceList *traces, Error *error);

/* Adds the trace of one of our files that cannot be read in place: a pipe, or one that the user compressed.
 * `read` gives its bytes from the first on: how many it put in the buffer, 0 at the end, or -1 with the error
 * set. `name` is for messages. */
bool native_import_stream(const char *name,
                          int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                          const ImportOptions *options, TraceList *traces, Error *error);
