/* Writes a text from a trace so that it stays text in each output format, whatever characters it holds. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Receives the output, a run of bytes at a time. */
typedef void ByteSink(void *context, const char *bytes, size_t length);

/* A JSON string with its quotes, in valid UTF-8. With `in_script`, it is also safe in HTML's <script>
 * element. */
void escape_json_to(ByteSink *sink, void *context, const char *text, bool in_script);
void escape_json(FILE *out, const char *text, bool in_script);

/* A CSV field that no spreadsheet takes for a formula. */
void escape_csv(FILE *out, const char *text);

/* The content of an XML element or attribute. NULL is written as nothing. */
void escape_xml(FILE *out, const char *text);

/* A code span in a cell of a Markdown table. The text must come from text_visible(). */
void escape_markdown_code(FILE *out, const char *text);
