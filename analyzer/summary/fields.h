/* Splits a summary's text, in place, into lines of space-separated fields, and parses the fields as cells. */
#pragma once

#include "base/error.h"
#include "table/table.h"

typedef struct {
    char *next_line, *next_field;
    int64_t line;
    ARRAY(const char *) shared_texts;
    Error *error;
} FieldReader;

/* Moves to the next line that is not blank or a comment. Returns false at the end of the text. */
bool fields_next_line(FieldReader *fields);

/* Returns the line's next field, or NULL. */
char *fields_next(FieldReader *fields);

/* Each of these parses the line's next field. A text cell points into the summary's text. The caller frees a
 * cell's samples, even after a failure. */
bool fields_read_cell(FieldReader *fields, CellKind kind, Cell *cell);
bool fields_read_count(FieldReader *fields, int64_t *count);

/* Skips a field. If the field defines a shared text (@"..."), that is still remembered. */
bool fields_skip_cell(FieldReader *fields);
bool fields_expect_end(FieldReader *fields);

/* Skips the rest of the line without parsing it, unless it has a quoted text, which later lines may share.
 * Returns whether it did. */
bool fields_skip_plain_line(FieldReader *fields);
