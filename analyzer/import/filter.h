/* The stages that an Input puts between a file and its reader: each turns one stream of bytes into another.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A filter advances both sides as far as it can. */
typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out, *out_end;
} FilterBuffers;

typedef struct {
    /* The filter's state if the stream that starts with these bytes is its kind, else NULL. */
    void *(*open)(const uint8_t *head, size_t length);

    /* It may leave a few bytes of input, to be offered again with more. */
    bool (*run)(void *state, FilterBuffers *buffers, Error *error);

    /* Whether the input may end here. */
    bool (*is_whole)(const void *state);
    void (*close)(void *state);
} Filter;

extern const Filter GZIP_FILTER, ZSTD_FILTER, WIDE_TEXT_FILTER;
