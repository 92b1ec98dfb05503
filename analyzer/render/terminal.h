/* Measures a text's width on a terminal, and shortens it. The text must come from text_visible(). */
#pragma once

#include <stdbool.h>

int terminal_width_of(const char *text);

/* Shortens a text in place until it fits. A C++ name first loses its least useful parts: its return type and
 * parameters, then its namespaces, then its innermost template arguments. */
void terminal_fit(char *text, int width, bool is_cpp_name);
