/* What the verbs that can write an HTML page share: when one is meant, and where it may go. */
#pragma once

#include "base/error.h"

/* Whether an output file, which may be NULL, is named as a page. */
bool paging_is_asked_for(const char *output);

/* Fails if the page would be printed to a terminal. */
bool paging_check_output(const char *output, Error *error);
