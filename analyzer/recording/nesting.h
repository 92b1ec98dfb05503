/* A `record` that runs inside another's command. It does not take the outer one's options, and the outer one
 * learns where the events went. */
#pragma once

#include "recording/folder.h"

/* Notes in the environment that this variable, with the value that it has now, is an option of this `record`.
 */
void nesting_claim_variable(const char *variable);

/* Removes the variables that still have the outer `record`'s values. Returns the path of that one's claim, to
 * free, or NULL if there is none. */
char *nesting_leave_outer(void);

/* Tells the outer `record` of the folder that takes its events. */
void nesting_tell_outer(const char *outer_claim, const char *folder);

/* The first folder that an inner `record` has told of, to free, or NULL. */
char *nesting_inner_folder(const Claim *claim);
