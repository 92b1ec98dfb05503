/* Reads the files of --captures. */
#pragma once

#include "import/import.h"
#include "model/graph_captures.h"

/* Fails if a path holds no capture of a graph. The caller frees the captures whatever the result. */
bool captures_read(char *const paths[], size_t count, const ImportOptions *options, GraphCaptures *captures,
                   Error *error);
