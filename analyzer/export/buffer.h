/* Bytes on their way to a file, put together without stdio's cost for each call. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef ARRAY(char) Buffer;

/* Where the next bytes go. The caller adds to the count those that it writes. */
static inline char *buffer_room(Buffer *buffer, size_t bytes)
{
    array_reserve(buffer, buffer->count + bytes + 1);
    return buffer->items + buffer->count;
}

static inline void buffer_add(Buffer *buffer, const void *bytes, size_t length)
{
    memcpy(buffer_room(buffer, length), bytes, length);
    buffer->count += length;
}

static inline void buffer_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_unsigned(Buffer *buffer, uint64_t number);
void buffer_integer(Buffer *buffer, int64_t number);

/* Bytes that are no UTF-8 become U+FFFD in both. */
void buffer_valid_text(Buffer *buffer, const char *text);
void buffer_json_string(Buffer *buffer, const char *text);

/* Empties it. What cannot be written is left for ferror() to tell. */
void buffer_write(Buffer *buffer, FILE *out);

/* Likewise, once it holds enough to be worth a system call. */
static inline void buffer_write_if_full(Buffer *buffer, FILE *out)
{
    if (buffer->count >= 256 << 10)
        buffer_write(buffer, out);
}
