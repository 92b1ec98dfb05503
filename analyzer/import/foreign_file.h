/* The error message for a file that no importer recognizes. */
#pragma once

#include "import/format.h"

/* Says what the file seems to be and, where that is known, what the user can do about it. */
void foreign_file_explain(const ImportFile *file, Error *error);
