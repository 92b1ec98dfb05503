/* What the start of a file shows. A run's files are told apart and grouped by their previews, so that none
 * has to be read whole before it is its turn. */
#pragma once

#include "import/format.h"
#include "import/native/native.h"

typedef enum {
    PREVIEW_UNKNOWN, /* Only importing it can tell, as for a pipe, or for JSON with no event at its start. */
    PREVIEW_TRACE,   /* another profiler's */
    PREVIEW_SNAPSHOT,
    PREVIEW_DUMP,        /* of the Flight Recorder */
    PREVIEW_NATIVE,      /* kernspan's own, compressed or not */
    PREVIEW_EXPORT,      /* kernspan's Chrome export, which can be imported again */
    PREVIEW_VIEW_EXPORT, /* an export that only other programs read */
    PREVIEW_SUMMARY,
    PREVIEW_REPORT, /* tables that kernspan wrote as JSON, or its page */
    PREVIEW_FOREIGN,
    PREVIEW_CLOSED /* It cannot be opened. */
} PreviewKind;

/* Which process wrote a Chrome-format trace, and when. A number that is not stated is UNKNOWN. The times and
 * steps are those of the first events only. */
typedef struct {
    int64_t rank, pid;
    uint64_t host; /* a hash of the machine's name, or 0 */
    Range time;
    int64_t first_step, last_step;
    int64_t counter; /* PyTorch's "External id", which rises for as long as the process lives */
} ProcessPreview;

typedef struct {
    PreviewKind kind;
    const Importer *importer; /* the one that would take it, or NULL */
    uint64_t head_hash;       /* of its first bytes, decompressed */

    /* Why it is not a trace, such as "seems to be plain text", or what is wrong with a native header. NULL if
     * nothing is wrong. */
    char *problem;
    ProcessPreview process;
    NativeHead native;
} Preview;

/* The preview of a file that has not been looked at. */
Preview preview_unknown(void);

/* The path must be a regular file. Any thread may call this. The caller frees `problem`. */
Preview preview_file(const char *path, bool found_in_folder);

/* In preview_json.c. Reads the start of Chrome-format JSON, which must be followed by JSON_PADDING NULs.
 * Returns false if more of the file may tell more. */
bool preview_json(const char *text, size_t length, Preview *preview);

/* Looks for the rank among the members that follow the events. `text` is the file's end, padded likewise. */
void preview_json_end(const char *text, size_t length, Preview *preview);
