/* The importer of Chrome-format JSON from any producer: PyTorch, Paddle, kernspan's own export or another
 * tracer. */
#pragma once

#include "import/json/scanner.h"

/* Adds a trace for each document in the input. `tuning` is for tests, and may be NULL. */
ImportResult chrome_import(Input *input, const ImportLimits *limits, const ScanRequest *tuning,
                           TraceList *traces, Error *error);
