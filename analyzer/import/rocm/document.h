/* Walks the structure around the records of rocprofv3's JSON. The text may arrive in pieces. */
#pragma once

#include "import/input.h"
#include "import/rocm/record.h"

#define ROCM_ROOT_KEY "rocprofiler-sdk-tool"

/* Where the parser is. */
typedef enum {
    ROCM_OUTSIDE,
    ROCM_IN_ROOT,
    ROCM_IN_PROCESSES,
    ROCM_IN_PROCESS,
    ROCM_IN_STRINGS,
    ROCM_IN_CALLBACK_RECORDS,
    ROCM_IN_BUFFER_RECORDS,
    ROCM_IN_UNUSED_OBJECT,
    ROCM_IN_METADATA, /* an object that is read as one record */

    /* The rest are lists of records. */
    ROCM_IN_UNUSED_LIST,
    ROCM_IN_AGENTS,
    ROCM_IN_SYMBOLS,
    ROCM_IN_OPERATION_NAMES,
    ROCM_IN_MESSAGES,
    ROCM_IN_COUNTED_DISPATCHES,
    ROCM_IN_DISPATCHES,
    ROCM_IN_COPIES,
    ROCM_IN_ALLOCATIONS,
    ROCM_IN_HIP_CALLS, /* the lists of calls are in the order of RocmLibrary */
    ROCM_IN_HSA_CALLS,
    ROCM_IN_ROCTX_CALLS,
    ROCM_IN_RCCL_CALLS
} RocmPlace;

enum {
    ROCM_DEEPEST_LIST = 5 /* the depth of the parser inside a list of "buffer_records" */
};

/* Records that follow each other in one list. `end` is the end of the padded text in which they lie. */
typedef struct {
    RocmPlace place;
    const RocmRecord *records;
    size_t count;
    const char *end;
} RocmRun;

/* Only tests set these. Zero selects the default. */
typedef struct {
    size_t chunk_bytes;
    bool careful; /* use only the general parser, on one thread */
} RocmMethod;

/* A zeroed document is at the start of a file. */
typedef struct {
    /* Receives the records in order. A run of none in ROCM_IN_PROCESS means that a process begins. It returns
     * false, and sets the error, to stop the parser. */
    bool (*take)(void *context, const RocmRun *run, Error *error);
    void *context;
    RocmMethod method;

    RocmPlace places[ROCM_DEEPEST_LIST + 1]; /* the open ones, from ROCM_OUTSIDE to places[depth] */
    int depth;
    bool first;    /* nothing has been read in the innermost place */
    JsonSkip skip; /* in ROCM_IN_UNUSED_OBJECT */
    RocmLayout layout;
    bool refused; /* take() returned false */
} RocmDocument;

/* Parses as much of the cursor's text as it can. After JSON_INCOMPLETE, the cursor is where parsing must
 * continue. */
JsonStatus rocm_document_read(RocmDocument *document, JsonCursor *cursor, Error *error);

/* The same for a thread that does not know the document's state. The cursor is at the end of a record. Reads
 * the next one, or returns false and leaves the cursor if anything else follows. */
bool rocm_read_next_record(JsonCursor *cursor, RocmLayout *layout, RocmRecord *record);

/* Whether the parser is in a list, at the end of a record. */
static inline bool rocm_document_is_after_record(const RocmDocument *document)
{
    return document->places[document->depth] >= ROCM_IN_UNUSED_LIST && !document->first;
}

typedef struct {
    bool cut_short;
    int64_t repaired_syntax;
} RocmScan;

/* Parses the whole input on all cores, in a few megabytes of memory. chunks.c explains how. */
bool rocm_scan(Input *input, const ImportLimits *limits, RocmDocument *document, RocmScan *scan,
               Error *error);
