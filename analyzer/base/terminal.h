/* Measures a text's width on a terminal, and shortens it. The text must come from text_visible(). */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* The width to fit text to: COLUMNS if it is set, else that of the stream's terminal, else 120. */
int terminal_columns(FILE *out);

/* Whether the stream is a terminal, and neither NO_COLOR nor TERM=dumb is set. */
bool terminal_has_colour(FILE *out);

int terminal_width_of(const char *text);

/* Shortens a text in place until it fits. A C++ name first loses its least useful parts: its return type and
 * parameters, then its namespaces, then its innermost template arguments. */
void terminal_fit(char *text, int width, bool is_cpp_name);
