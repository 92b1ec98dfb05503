/* Writes the wire format of Protocol Buffers. */
#pragma once

#include "export/buffer.h"

#include <endian.h>

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_LENGTH = 2,
    MOST_VARINT_BYTES = 10
};

static inline size_t protobuf_encode(char *out, uint64_t value)
{
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        out[length++] = (char)(value | 0x80);
    out[length] = (char)value;
    return length + 1;
}

static inline void protobuf_varint(Buffer *out, uint64_t value)
{
    size_t length = protobuf_encode(buffer_room(out, MOST_VARINT_BYTES), value);
    out->count += length;
}

static inline void protobuf_integer(Buffer *out, unsigned field, uint64_t value)
{
    protobuf_varint(out, field << 3 | WIRE_VARINT);
    protobuf_varint(out, value);
}

static inline void protobuf_fixed64(Buffer *out, unsigned field, uint64_t value)
{
    protobuf_varint(out, field << 3 | WIRE_FIXED64);
    value = htole64(value);
    buffer_add(out, &value, sizeof value);
}

/* Starts a message or a string, and reserves one byte for its length. Pass the result to protobuf_close(). */
static inline size_t protobuf_open(Buffer *out, unsigned field)
{
    protobuf_varint(out, field << 3 | WIRE_LENGTH);
    protobuf_varint(out, 0);
    return out->count;
}

/* Writes the length. A length of 128 or more needs extra bytes, so the content is moved; that is rare. */
static inline void protobuf_close(Buffer *out, size_t start)
{
    size_t length = out->count - start;
    if (length >= 0x80) {
        size_t extra = protobuf_encode((char[MOST_VARINT_BYTES]){0}, length) - 1;
        buffer_room(out, extra);
        memmove(out->items + start + extra, out->items + start, length);
        out->count += extra;
    }
    protobuf_encode(out->items + start - 1, length);
}

static inline void protobuf_string(Buffer *out, unsigned field, const char *text)
{
    size_t start = protobuf_open(out, field);
    buffer_valid_text(out, text);
    protobuf_close(out, start);
}
