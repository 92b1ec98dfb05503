/* An output buffer. Appending to it is much cheaper than calling stdio for each small piece. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef ARRAY(char) Buffer;

/* Reserves room for this many bytes, and returns a pointer to it. The caller adds the number of bytes that
 * it writes to buffer->count. */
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

/* Both replace invalid UTF-8 with U+FFFD. */
void buffer_valid_text(Buffer *buffer, const char *text);
void buffer_json_string(Buffer *buffer, const char *text);

/* Writes the buffer to the stream, and empties it. The caller must check ferror() for a failed write. */
void buffer_write(Buffer *buffer, FILE *out);

/* Calls buffer_write() if the buffer holds enough bytes to be worth a system call. */
static inline void buffer_write_if_full(Buffer *buffer, FILE *out)
{
    if (buffer->count >= 256 << 10)
        buffer_write(buffer, out);
}
