/* Tells a file's format from its first bytes, or else what the file seems to be. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    FORMAT_NATIVE,
    FORMAT_SQLITE,
    FORMAT_NSYS_REPORT,
    FORMAT_JSON,
    FORMAT_TEXT_AND_JSON, /* a trace after other lines, as in a program's output */
    FORMAT_OTHER
} Format;

Format format_of(const uint8_t *head, size_t length);

/* Says what a file of FORMAT_OTHER seems to be, and what to do about it where that is known. */
void format_explain(const uint8_t *head, size_t length, Error *error);
