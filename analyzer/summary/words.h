/* Cuts a summary's text into lines and words, in place, and reads words as cells. */
#pragma once

#include "base/error.h"
#include "table/table.h"

typedef struct {
    char *next_line, *next_word;
    int64_t line;
    ARRAY(const char *) shared_texts;
    Error *error;
} Words;

/* Goes to the next line that has a word; false at the end. */
bool words_next_line(Words *words);

/* The line's next word, or NULL. */
char *words_next(Words *words);

/* Each reads the line's next word, or fails. A text stays in the summary's own; samples are the caller's to
 * free, even on failure. */
bool words_read_cell(Words *words, CellKind kind, Cell *cell);
bool words_read_count(Words *words, int64_t *count);

/* Passes a word over, but for the text that it may define. */
bool words_skip_cell(Words *words);
bool words_expect_end(Words *words);
