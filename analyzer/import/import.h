/* From the paths that the user names to traces. A format is told by content, never by a file's name. */
#pragma once

#include "base/error.h"
#include "model/trace.h"

/* Input past one of these is refused at once. */
typedef struct {
    int64_t nesting, string_bytes, events, unpacked_bytes;
} ImportLimits;

/* How an importer ends. A file in a folder that is not a trace is passed over; one that fails is not. */
typedef enum {
    IMPORTED,
    NOT_A_TRACE, /* this and the next set the error */
    IMPORT_FAILED
} ImportResult;

typedef struct Input Input;

typedef struct {
    ImportLimits limits;

    /* If set, is told of each further stretch of the files that has been read, on any thread. */
    void (*progress)(void *context, int64_t file_bytes);
    void *progress_context;

    /* If set, is offered each file of no known format, on any thread. It may peek at one that it declines. */
    ImportResult (*read_other)(void *context, Input *input, Error *error);
    void *other_context;
} ImportOptions;

/* Files that are read together: one of another profiler's, or those of a rank of ours with its helpers. */
typedef struct {
    ARRAY(char *) paths;
    int64_t file_bytes;
    bool native;

    /* It was found in a folder, not named, so it is passed over if it turns out not to be a trace. */
    bool optional;

    /* If set, a sentence that its traces are to carry. */
    char *note;

    /* The number of empty trace files in the run's folders. Only one source of the run has it, and the others
     * have 0, so the sum is right even when different tasks read the sources. */
    int64_t empty_files;
} Source;

typedef ARRAY(Source) SourceList;

ImportOptions import_default_options(void);

/* Reads "NAME=VALUE", as --limit takes it. */
bool import_parse_limit(ImportLimits *limits, const char *setting, Error *error);

/* What stands in the note on a folder's empty files, and in no other. */
#define NOTE_OF_EMPTINESS " empty, and"

/* Lists the sources in files and folders ("-" is standard input), in an order that is the same everywhere. */
bool import_find_sources(char *const paths[], size_t count, SourceList *sources, Error *error);
void import_free_sources(SourceList *sources);

/* Adds a trace for each rank in the source; none if it is optional and no trace. An error names the file.
 * Several sources may be read at once, on different threads. */
bool import_source(const Source *source, const ImportOptions *options, TraceList *traces, Error *error);

/* Reads the start of a source to find out whether it is a trace. A damaged trace counts as one. The source
 * must be a regular file, because a pipe cannot be read twice. */
bool import_holds_trace(const Source *source);
