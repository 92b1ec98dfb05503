/* The error message for a file that no importer recognizes. */
#pragma once

#include "import/format.h"

/* What the file seems to be, such as "plain text". */
const char *foreign_file_describe(const ImportFile *file);

/* Whether it is what a crash or a failed download leaves in place of a file: zeros, a Git LFS pointer or a
 * web page. No format begins like that, whatever the file's name says. */
bool foreign_file_is_stand_in(const ImportFile *file);

/* Says what the file seems to be and, where that is known, what the user can do about it. */
void foreign_file_explain(const ImportFile *file, Error *error);
