/* The importer of what `nsys export --type sqlite` writes. */
#pragma once

#include "import/input.h"

/* Adds a trace for each process. The input is the file at `path`, not read yet. */
ImportResult nsys_import(const char *path, Input *input, const ImportOptions *options, TraceList *traces,
                         Error *error);
