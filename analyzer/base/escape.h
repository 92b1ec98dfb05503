/* Escapes text from a trace for each output format, so that it is never interpreted as markup or code. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Receives the output, a few bytes at a time. */
typedef void ByteSink(void *context, const char *bytes, size_t length);

/* Writes a JSON string with its quotes, in valid UTF-8. With `in_script`, it is also safe in HTML's
 * <script> element. */
void escape_json_to(ByteSink *sink, void *context, const char *text, bool in_script);
void escape_json(FILE *out, const char *text, bool in_script);

/* Writes a CSV field that a spreadsheet will not run as a formula. */
void escape_csv(FILE *out, const char *text);

/* Writes the content of an XML element or attribute. NULL is written as an empty text. */
void escape_xml(FILE *out, const char *text);

/* Writes a code span for a cell of a Markdown table. The text must come from text_visible(). */
void escape_markdown_code(FILE *out, const char *text);

/* The same for a sentence: only the words that Markdown could act on, or that look like names in code, become
 * code spans. */
void escape_markdown_prose(FILE *out, const char *text);
