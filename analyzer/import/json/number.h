/* Parses numbers with integer arithmetic. A double would lose digits of a timestamp such as
 * 1712195495519689.347. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Parses a number in any JSON notation, multiplies it by 10 to the power of `shift`, and rounds it to an
 * integer. Returns the end of the number, or NULL if there is no number or it does not fit. With a shift
 * of 0, hexadecimal is accepted too, and a value that fits only in a uint64_t, such as an address, wraps
 * around. */
const char *json_parse_number(const char *at, const char *end, int shift, int64_t *number);

/* Parses a time into nanoseconds. The unit is microseconds unless one follows, as in "12.5 ms". Returns
 * false unless the whole text is a time. */
bool json_parse_time(const char *at, const char *end, int64_t *time_ns);
