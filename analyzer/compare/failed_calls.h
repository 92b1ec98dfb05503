/* Puts the candidate's failed calls into words, from the table `errors` of each run. */
#pragma once

#include "compare/comparison.h"

/* Names the error of this call that rose most, and its line: "it returns cudaErrorInvalidValue at main.cu:8".
 * The caller frees the result, which may be NULL. */
char *failed_calls_describe(const Comparison *comparison, const char *call);

/* Adds a note about the call whose failures rose most, if any did. It is for where that cannot fail a gate:
 * in a diff, and without a baseline. */
void failed_calls_note(Comparison *comparison);
