#include "import/json/number.h"

#include "import/json/cursor.h"

#include <ctype.h>

enum {
    MOST_EXPONENT = 100000000
};

static const char *after_digits(const char *at, const char *end)
{
    while (at < end && json_is_digit(*at))
        at++;
    return at;
}

static const char *read_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (end - at < 2 || (*at | 0x20) != 'e')
        return at;
    const char *digits = at + 1 + (at[1] == '-' || at[1] == '+'), *after = after_digits(digits, end);
    for (const char *digit = digits; digit < after; digit++)
        *exponent = value_min(*exponent * 10 + (*digit - '0'), MOST_EXPONENT);
    if (at[1] == '-')
        *exponent = -*exponent;
    return after == digits ? at : after;
}

static const char *read_hexadecimal(const char *at, const char *end, int64_t *number)
{
    uint64_t sum = 0;
    for (; at < end && isxdigit((unsigned char)*at); at++) {
        if (sum >> 60)
            return NULL;
        sum = sum << 4 | (uint64_t)(json_is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10);
    }
    *number = (int64_t)sum;
    return *number == UNKNOWN ? NULL : at;
}

/* Computes the number formed by the first `kept` digits, padded with zeros and rounded by the next digit.
 * Returns false on overflow. */
static bool sum_digits(const char *at, const char *end, int64_t kept, uint64_t *sum)
{
    *sum = 0;
    for (; kept >= 0 && (at < end || *sum != 0); kept--) {
        at += at < end && *at == '.';
        unsigned digit = at < end ? (unsigned)(*at++ - '0') : 0;
        if (kept == 0)
            return !__builtin_add_overflow(*sum, digit >= 5, sum);
        if (__builtin_mul_overflow(*sum, 10, sum) || __builtin_add_overflow(*sum, digit, sum))
            return false;
    }
    return true;
}

const char *json_parse_number(const char *at, const char *end, int shift, int64_t *number)
{
    if (shift == 0 && end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x' && isxdigit((unsigned char)at[2]))
        return read_hexadecimal(at + 2, end, number);
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const char *point = after_digits(at, end);
    const char *last = point < end && *point == '.' ? after_digits(point + 1, end) : point;
    if (point == at && last <= point + 1)
        return NULL;
    int64_t exponent;
    const char *after = read_exponent(last, end, &exponent);
    uint64_t sum;
    if (!sum_digits(at, last, point - at + exponent + shift, &sum) ||
        (sum > INT64_MAX && (shift || negative)))
        return NULL;
    *number = negative ? -(int64_t)sum : (int64_t)sum;
    return *number == UNKNOWN ? NULL : after;
}

bool json_parse_time(const char *at, const char *end, int64_t *time_ns)
{
    int shift = 3;
    if (end - at > 2 && end[-1] == 's' && (end[-2] == 'u' || end[-2] == 'm' || end[-2] == 'n')) {
        shift = end[-2] == 'm' ? 6 : end[-2] == 'u' ? 3 : 0;
        end -= end[-3] == ' ' ? 3 : 2;
    }
    return json_parse_number(at, end, shift, time_ns) == end;
}
