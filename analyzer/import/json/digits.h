/* Reads the digits of a number eight at a time. */
#pragma once

#include <stdint.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are read eight at a time");

static const uint64_t POWERS_OF_TEN[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

/* Loads eight characters so that each digit becomes a byte from 0 to 9, and anything else a larger byte. */
__attribute__((always_inline)) static inline uint64_t load_digits(const char *at)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes ^ EACH_BYTE('0');
}

__attribute__((always_inline)) static inline unsigned count_digits(uint64_t digits)
{
    uint64_t others = ((digits + EACH_BYTE(0x80 - 10)) | digits) & EACH_BYTE(0x80);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* Converts the first `count` digits (0 to 8) to a number. The shift pads them with leading zeros. Each
 * multiplication then merges neighbours: 1 2 3 4 5 6 7 8 becomes 12 34 56 78, then 1234 5678, then
 * 12345678. */
__attribute__((always_inline)) static inline uint64_t sum_digits(uint64_t digits, unsigned count)
{
    digits = digits << (32 - 4 * count) << (32 - 4 * count);
    digits = (digits * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
    return (digits * (UINT64_C(10000) << 32 | 1)) >> 32;
}
