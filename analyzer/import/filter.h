/* A filter converts one stream of bytes into another. An Input puts filters between a file and its reader. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A filter advances `in` and `out` as far as it can. */
typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out, *out_end;
} FilterBuffers;

typedef struct {
    /* Returns a new state if the filter recognizes a stream that starts with these bytes, and NULL
     * otherwise. */
    void *(*open)(const uint8_t *head, size_t length);

    /* It may leave a few input bytes unconsumed. The next call gets them again, followed by more. */
    bool (*run)(void *state, FilterBuffers *buffers, Error *error);

    /* Whether the input may end here without being truncated. */
    bool (*is_complete)(const void *state);
    void (*close)(void *state);
} Filter;

extern const Filter GZIP_FILTER, ZSTD_FILTER, WIDE_TEXT_FILTER;
