/* Reads the wire format of protocol buffers.
 *
 * A message is a list of fields in any order. Each starts with a tag, which holds the field's number and how
 * its value is written. For example, the bytes 08 96 01 12 02 68 69 are field 1 with the number 150, and
 * field 2 with the bytes "hi". A nested message is written as bytes. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
} Wire;

enum {
    WIRE_TYPE_VARINT = 0,
    WIRE_TYPE_FIXED64 = 1,
    WIRE_TYPE_LENGTH = 2,
    WIRE_TYPE_FIXED32 = 5,
    WIRE_TYPE_MASK = 7
};

#define WIRE_NUMBER(field) ((field) << 3 | WIRE_TYPE_VARINT)
#define WIRE_BYTES(field) ((field) << 3 | WIRE_TYPE_LENGTH)

typedef struct {
    uint64_t tag;
    uint64_t number; /* the value of a varint, or the length of the bytes */
    Wire bytes;
} WireField;

typedef enum {
    WIRE_OK,
    WIRE_ENDS_EARLY,
    WIRE_INVALID
} WireStatus;

#define WIRE_INLINE static inline __attribute__((always_inline))

static inline size_t wire_length(Wire wire)
{
    return (size_t)(wire.end - wire.at);
}

/* A varint has seven bits in each byte, lowest first, and the top bit of its last byte is 0. This reads one
 * of up to eight bytes with no branch for each byte: it masks off what follows, and closes the gaps between
 * pairs of bytes, then between groups of two, and then of four. */
WIRE_INLINE bool wire_long_varint(Wire *wire, uint64_t *value)
{
    uint64_t bits;
    memcpy(&bits, wire->at, sizeof bits);
    bits = le64toh(bits);
    uint64_t ends = ~bits & 0x8080808080808080;
    if (!ends)
        return false;
    bits &= ends ^ (ends - 1);
    bits = (bits & 0x007f007f007f007f) | (bits & 0x7f007f007f007f00) >> 1;
    bits = (bits & 0x00003fff00003fff) | (bits & 0x3fff00003fff0000) >> 2;
    *value = (bits & 0x000000000fffffff) | (bits & 0x0fffffff00000000) >> 4;
    wire->at += __builtin_ctzll(ends) / 8 + 1;
    return true;
}

WIRE_INLINE WireStatus wire_varint(Wire *wire, uint64_t *value)
{
    if (__builtin_expect(wire->at < wire->end && *wire->at < 0x80, 1)) {
        *value = *wire->at++;
        return WIRE_OK;
    }
    if (wire_length(*wire) >= sizeof *value && wire_long_varint(wire, value))
        return WIRE_OK;
    *value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (wire->at == wire->end)
            return WIRE_ENDS_EARLY;
        *value |= (uint64_t)(*wire->at & 0x7f) << shift;
        if (*wire->at++ < 0x80)
            return WIRE_OK;
    }
    return WIRE_INVALID;
}

/* If the field ends early, its bytes are those that are there. */
WIRE_INLINE WireStatus wire_field(Wire *wire, WireField *field)
{
    *field = (WireField){.bytes = {wire->end, wire->end}};
    WireStatus status = wire_varint(wire, &field->tag);
    if (status != WIRE_OK || field->tag <= WIRE_TYPE_MASK)
        return status == WIRE_OK ? WIRE_INVALID : status;
    unsigned type = field->tag & WIRE_TYPE_MASK;
    if (type == WIRE_TYPE_VARINT)
        return wire_varint(wire, &field->number);
    if (type == WIRE_TYPE_FIXED64 || type == WIRE_TYPE_FIXED32)
        field->number = type == WIRE_TYPE_FIXED64 ? 8 : 4;
    else if ((status = type == WIRE_TYPE_LENGTH ? wire_varint(wire, &field->number) : WIRE_INVALID) !=
             WIRE_OK)
        return status;
    field->bytes.at = wire->at;
    if (field->number > wire_length(*wire))
        return WIRE_ENDS_EARLY;
    field->bytes.end = wire->at += field->number;
    return WIRE_OK;
}

/* Steps past the next field. Returns false at the end of the message, and at a damaged field. In that case
 * the message is left at the start of that field, so it is not empty. */
WIRE_INLINE bool wire_next(Wire *message, WireField *field)
{
    Wire rest = *message;
    if (rest.at == rest.end || wire_field(&rest, field) != WIRE_OK)
        return false;
    *message = rest;
    return true;
}

/* These two step past the next field only if it is whole and has this tag, which must be below 128. They are
 * quicker than wire_next() where the order of the fields can be guessed. */
WIRE_INLINE bool wire_take_number(Wire *message, uint8_t tag, uint64_t *value)
{
    if (message->at == message->end || *message->at != tag)
        return false;
    Wire rest = {message->at + 1, message->end};
    uint64_t number;
    if (wire_varint(&rest, &number) != WIRE_OK)
        return false;
    *value = number;
    *message = rest;
    return true;
}

WIRE_INLINE bool wire_take_bytes(Wire *message, uint8_t tag, Wire *bytes)
{
    Wire rest = *message;
    uint64_t length;
    if (!wire_take_number(&rest, tag, &length) || length > wire_length(rest))
        return false;
    *bytes = (Wire){rest.at, rest.at + length};
    message->at = bytes->end;
    return true;
}
