/* Parses a Chrome-format file on all cores, in a few megabytes of memory. scanner.c explains how. */
#pragma once

#include "import/input.h"
#include "import/json/document.h"

enum {
    MOST_SCAN_SLOTS = 16
};

typedef struct {
    /* Receives the batches one at a time, in file order. Any thread may call it. It returns false to stop
     * the scan. */
    bool (*take)(void *context, const JsonBatch *batch, Error *error);
    void *context;

    /* Only tests set these. Zero selects the default. */
    ScanMethod method;
    size_t chunk_bytes;
} ScanRequest;

typedef enum {
    SCAN_WHOLE,
    SCAN_CUT_SHORT,
    SCAN_FAILED
} ScanResult;

ScanResult json_scan(Input *input, const ImportLimits *limits, const ScanRequest *request, Error *error);
