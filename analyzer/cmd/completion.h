/* `kernspan --complete WORD...`, which the shells' completion scripts run with the words typed so far. */
#pragma once

#include "cmd/command.h"

/* Prints what the last word may be. The first line is one of these:
 *
 *     words     Each further line has a candidate, and may have a tab and a description.
 *     files     The shell completes a path. If the second line is "folders", it offers only folders.
 *     commands  The shell completes the name of a program.
 *
 * The list of commands ends with NULL. */
void completion_print(const Command *const commands[], int count, char *const words[]);
