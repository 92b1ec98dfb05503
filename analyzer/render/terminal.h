/* How much room a text takes on a terminal, and how to make it take less. The texts must be visible ones. */
#pragma once

#include <stdbool.h>

int terminal_width_of(const char *text);

/* Shortens a text in place until it fits. A C++ name first gives up what says least: its return type and
 * parameters, its namespaces, then its innermost template arguments. */
void terminal_fit(char *text, int width, bool is_cpp_name);
