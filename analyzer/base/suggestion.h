/* Finds the words that a user may have meant by one that is not known. */
#pragma once

/* Returns up to three of the choices, as "a, b or c", or NULL if none is close. `meanings` is parallel to
 * `choices`, and a word of a meaning counts as close too; it and its items may be NULL. The caller frees the
 * result. */
char *suggest(const char *given, const char *const choices[], const char *const meanings[], int count);
