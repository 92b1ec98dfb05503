/* Tells a file's format from its first bytes, or else what the file seems to be. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    FILE_NATIVE,
    FILE_SQLITE,
    FILE_NSYS_REPORT,
    FILE_JSON,
    FILE_TEXT_AND_JSON, /* a trace after other lines, as in a program's output */
    FILE_OTHER
} FileFormat;

FileFormat format_of(const uint8_t *head, size_t length);

/* Says what a file of FILE_OTHER seems to be, and what to do about it where that is known. */
void format_explain(const uint8_t *head, size_t length, Error *error);
