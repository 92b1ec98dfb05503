/* Encodes UTF-8, and joins the surrogate pairs of UTF-16 and of JSON's \u escapes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    UTF8_MOST_BYTES = 4,
    UTF8_REPLACEMENT = 0xfffd
};

static inline bool surrogate_is_high(uint32_t unit)
{
    return (unit & ~0x3ffU) == 0xd800;
}

static inline bool surrogate_is_low(uint32_t unit)
{
    return (unit & ~0x3ffU) == 0xdc00;
}

static inline uint32_t surrogates_join(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
}

/* Returns the number of bytes written. */
static inline size_t utf8_write(uint32_t character, uint8_t *out)
{
    if (character < 0x80) {
        *out = (uint8_t)character;
        return 1;
    }
    size_t length = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        out[i] = 0x80 | (character & 0x3f);
    out[0] = (uint8_t)((0xff00U >> length) | character);
    return length;
}
