/* `kernspan --man` prints the man page, which is made from the verbs' help. */
#pragma once

#include "cmd/command.h"

/* The list of commands ends with NULL. */
void man_page_print(const Command *const commands[]);
