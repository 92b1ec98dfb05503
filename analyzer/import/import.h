/* Turns the paths that the user names into traces. format.h describes how the format of each file is
 * chosen. */
#pragma once

#include "base/error.h"
#include "model/trace.h"

/* A file is refused as soon as it exceeds one of these limits. --limit sets them. */
typedef struct {
    int64_t nesting, string_bytes, events, unpacked_bytes;
} ImportLimits;

/* The result of an importer. A file in a folder is skipped if it is NOT_A_TRACE, but IMPORT_FAILED always
 * stops the command. Both of these set the error. */
typedef enum {
    IMPORTED,
    NOT_A_TRACE,
    IMPORT_FAILED
} ImportResult;

typedef struct Input Input;

typedef struct {
    ImportLimits limits;

    /* If set, this is called with the number of bytes that were read since the last call. Any thread may
     * call it. */
    void (*progress)(void *context, int64_t file_bytes);
    void *progress_context;

    /* If set, this is offered each file that no importer is sure about; summaries are read this way. To
     * decline a file, it returns NOT_A_TRACE, and may only have peeked at the input. Any thread may call
     * it. */
    ImportResult (*read_other)(void *context, Input *input, Error *error);
    void *other_context;
} ImportOptions;

/* Files that are imported together: one file of another profiler, the files that seem to be one worker's
 * profiler cycles, in the order of time, or the kernspan files of one rank and its helper processes. */
typedef struct {
    ARRAY(char *) paths;
    int64_t file_bytes;
    bool native; /* the paths are kernspan's own files */

    /* The file was found in a folder, so it is skipped if it turns out not to be a trace. */
    bool optional;

    bool named_as_cycles; /* the profiler's own naming says that the files are cycles */
    bool has_events;      /* some were seen at the start of its first file */
    int64_t rank;         /* as its first file states it, or UNKNOWN; only for messages */

    /* What was left out of the run's folders. Only one source of the run has these, so the sums are right
     * even when different tasks read the sources. */
    ARRAY(char *) notes;
    int64_t empty_files, unreadable_files;
    uint64_t left_out_id; /* a hash of those files' names without their folders, or 0 if there are none */
} Source;

typedef ARRAY(Source) SourceList;

ImportOptions import_default_options(void);

/* Parses the "NAME=VALUE" of --limit. */
bool import_parse_limit(ImportLimits *limits, const char *setting, Error *error);

/* Exports and summaries of the first release have no `empty_files` counter, but only a note such as "a.json
 * and 2 more are empty, and are left out." Returns how many files such a note counts, and 0 for any other
 * note. */
int64_t import_empty_files_in_note(const char *note);

/* Lists the sources in the given files and folders; "-" is standard input. The order is the same on every
 * machine. */
bool import_find_sources(char *const paths[], size_t count, SourceList *sources, Error *error);
void import_free_sources(SourceList *sources);

/* Appends a trace for each rank in the source. It appends none for an optional source that is not a trace.
 * An error message names the file. Different threads may import different sources at the same time. */
bool import_source(const Source *source, const ImportOptions *options, TraceList *traces, Error *error);

/* Gives a trace the notes and counts of the files that were left out. import_source() does that itself. */
void import_add_left_out(const Source *source, Trace *trace);

/* Reads the start of a file to find out whether it is a trace, and sets the error if it is not. A damaged
 * trace counts as one. It must be a regular file, because a pipe cannot be read twice. */
bool import_holds_trace(const char *path, bool found_in_folder, Error *error);
