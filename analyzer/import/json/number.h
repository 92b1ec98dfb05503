/* Numbers as decimals, never through a double: epoch microseconds with a fraction have more digits than one
 * holds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads a number in any JSON spelling, times 10 to the power of `shift`, rounded to the nearest integer.
 * Returns its end, or NULL if there is none or it does not fit. Without a shift, hexadecimal is read too, and
 * what fits only an unsigned integer wraps, as addresses do. */
const char *json_parse_number(const char *at, const char *end, int shift, int64_t *number);

/* Microseconds, or the unit that follows, as in "12.5 ms", into nanoseconds. The whole text must be a time.
 */
bool json_parse_time(const char *at, const char *end, int64_t *time_ns);
