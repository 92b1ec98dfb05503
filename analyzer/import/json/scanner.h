/* Streams a Chrome-format file through all cores, in a few megabytes of memory.
 *
 * The file is cut where an event seems to end, and each piece is read as if that were so. The pieces are then
 * taken in order; one that turns out to start elsewhere is read again, after what the piece before left
 * unread. So a guess can cost time, but cannot change the result. */
#pragma once

#include "import/input.h"
#include "import/json/document.h"

enum {
    MOST_SCAN_SLOTS = 16
};

typedef struct {
    /* Is given each batch in the file's order, one at a time, on any thread. */
    bool (*take)(void *context, const JsonBatch *batch, Error *error);
    void *context;

    /* For tests; the defaults are 0. */
    ScanMethod method;
    size_t piece_bytes;
} ScanRequest;

typedef enum {
    SCAN_WHOLE,
    SCAN_CUT_SHORT,
    SCAN_FAILED
} ScanResult;

ScanResult json_scan(Input *input, const ImportLimits *limits, const ScanRequest *request, Error *error);
