/* `kernspan --complete WORD...`, which the shells' completion scripts run with the words typed so far. */
#pragma once

#include "cmd/command.h"

/* Prints what the last word may be. The first line is "files", "commands" or "words"; after "words", each
 * line has a candidate, and may have a tab and its description. The list of commands ends with NULL. */
void completion_print(const Command *const commands[], int count, char *const words[]);
