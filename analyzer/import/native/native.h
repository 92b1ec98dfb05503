/* The importer of kernspan's own trace files, raw or packed. */
#pragma once

#include "import/import.h"
#include "import/native/file.h"

enum {
    NATIVE_RECOGNIZE_BYTES = 8
};

/* Whether a file that starts with these bytes is a kernspan trace. Pass NATIVE_RECOGNIZE_BYTES bytes, or
 * the whole file if it is shorter. */
bool native_recognize(const void *first_bytes, size_t length);

typedef struct {
    KspanFile header;
    bool packed;
} NativeHead;

/* Reads the header from the first bytes of a file, after any decompression. The error does not name the file.
 */
bool native_read_head(const void *first_bytes, size_t length, NativeHead *head, Error *error);

typedef struct {
    const char *path; /* of a regular file, which may be compressed */
    const KspanFile *header;
    int64_t bytes;
} NativeMember;

/* Groups all the files of one run by rank, and appends one source for each rank, in rank order. A source
 * lists the rank's main process first, then its helper processes. The paths are copied. */
void native_group(const NativeMember members[], size_t count, SourceList *sources);

/* A packed file states the size of its pieces, so one that exceeds a limit is refused before it is
 * decompressed. */
bool native_check_limits(const NativeFile *file, const ImportOptions *options, Error *error);

/* Adds the trace of a source that native_group() made. */
bool native_import(const Source *source, const ImportOptions *options, TraceList *traces, Error *error);

/* Adds the trace of a file that cannot be read in place, such as a pipe.
 * `read` supplies the bytes from the start: it returns how many it put in the buffer, 0 at the
 * end, or -1 with the error set. `name` is used in error messages. */
bool native_import_stream(const char *name,
                          int64_t (*read)(void *context, void *buffer, size_t size, Error *), void *context,
                          const ImportOptions *options, TraceList *traces, Error *error);

/* A `read` for native_import_stream(), whose context is an Input. */
int64_t native_read_input(void *input, void *buffer, size_t size, Error *error);
