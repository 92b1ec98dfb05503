/* `kernspan --man`: the manual page, made of the verbs' own help. */
#pragma once

#include "cmd/command.h"

/* The list ends with NULL. */
void manual_print(const Command *const commands[]);
