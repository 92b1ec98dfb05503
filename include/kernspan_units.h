/* Parses the durations and sizes that users type. Nothing here depends on the locale or changes errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *suffix;
    uint64_t scale;
} KspanUnit;

/* Whether the `length` bytes at `text` are this unit's suffix, in any letter case. */
static inline bool kspan_is_suffix(const char *text, size_t length, const char *suffix)
{
    for (; length > 0 && *suffix; length--, text++, suffix++) {
        bool is_letter = (*suffix | 0x20) >= 'a' && (*suffix | 0x20) <= 'z';
        if (*text != *suffix && !(is_letter && (*text ^ 0x20) == *suffix))
            return false;
    }
    return length == 0 && !*suffix;
}

/* Parses a decimal number that is followed by one of `units`. The list ends with a NULL suffix. */
static inline bool kspan_parse_scaled(const char *text, const KspanUnit *units, uint64_t *value)
{
    double digits = 0, divisor = 1;
    bool in_fraction = false, has_digit = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        digits = digits * 10 + (*text - '0');
        divisor *= in_fraction ? 10 : 1;
        has_digit = true;
    }
    for (; has_digit && units->suffix; units++) {
        double scaled = digits * (double)units->scale / divisor;
        if (kspan_is_suffix(text, strlen(text), units->suffix) && scaled < 0x1p62) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

/* Parses a duration such as "250ms", "30s", "1.5m" or "2h". A number without a unit is in seconds. */
static inline bool kspan_parse_duration(const char *text, uint64_t *ns)
{
    static const KspanUnit units[] = {{"", 1000000000},   {"s", 1000000000},    {"ms", 1000000},
                                      {"m", 60000000000}, {"h", 3600000000000}, {NULL, 0}};
    return kspan_parse_scaled(text, units, ns);
}

/* Users type sizes in three places, and each accepts its own units. For example, "2MB" is 2,097,152 bytes for
 * --keep-last, 2,000,000 bytes in a rules file, and an error for --limit. These meanings are released, so
 * they must not change. */
typedef enum {
    KSPAN_SIZE_KEEP_LAST,
    KSPAN_SIZE_LIMIT,
    KSPAN_SIZE_RULE,
    KSPAN_SIZE_SYNTAXES
} KspanSizeSyntax;

/* The number of bytes in the unit whose name is the `length` bytes at `suffix`, or 0 if the syntax has no
 * such unit. */
static inline uint64_t kspan_size_unit(KspanSizeSyntax syntax, const char *suffix, size_t length)
{
    // clang-format off
    static const struct {
        const char *suffix;
        uint64_t bytes[KSPAN_SIZE_SYNTAXES];
    } units[] = {
        /*       --keep-last  --limit     rules file */
        {"",    {1,           1,          0}},
        {"B",   {0,           0,          1}},
        {"K",   {1 << 10,     1 << 10,    0}},
        {"M",   {1 << 20,     1 << 20,    0}},
        {"G",   {1 << 30,     1 << 30,    0}},
        {"T",   {0,           1ULL << 40, 0}},
        {"kB",  {1 << 10,     0,          1000}},
        {"MB",  {1 << 20,     0,          1000000}},
        {"GB",  {1 << 30,     0,          1000000000}},
        {"TB",  {0,           0,          1000000000000}},
        {"KiB", {1 << 10,     0,          1 << 10}},
        {"MiB", {1 << 20,     0,          1 << 20}},
        {"GiB", {1 << 30,     0,          1 << 30}},
        {"TiB", {0,           0,          1ULL << 40}},
    };
    // clang-format on
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (kspan_is_suffix(suffix, length, units[i].suffix))
            return units[i].bytes[syntax];
    return 0;
}

/* Parses a size as --keep-last takes it: "4096", "64M", "64MB", "64MiB" or "1.5G". */
static inline bool kspan_parse_size(const char *text, uint64_t *bytes)
{
    const char *suffix = text + strspn(text, "0123456789.");
    KspanUnit units[] = {{suffix, kspan_size_unit(KSPAN_SIZE_KEEP_LAST, suffix, strlen(suffix))}, {NULL, 0}};
    return units[0].scale && kspan_parse_scaled(text, units, bytes);
}

/* Reads the digits at *text and moves past them. Without digits, *value is unchanged. A number that does not
 * fit gives INT64_MAX, and the result is then false. */
static inline bool kspan_read_digits(const char **text, int64_t *value)
{
    bool fits = true;
    for (int64_t number = 0; **text >= '0' && **text <= '9'; ++*text) {
        int digit = **text - '0';
        fits = fits && number <= (INT64_MAX - digit) / 10;
        *value = number = fits ? number * 10 + digit : INT64_MAX;
    }
    return fits;
}

/* Parses a number as --limit takes it: a whole number, such as "4096" or "2M". */
static inline bool kspan_parse_limit(const char *text, int64_t *value)
{
    const char *suffix = text;
    int64_t number = 0;
    bool has_number = kspan_read_digits(&suffix, &number) && suffix != text;
    int64_t unit = (int64_t)kspan_size_unit(KSPAN_SIZE_LIMIT, suffix, strlen(suffix));
    if (!has_number || !unit || number > INT64_MAX / unit)
        return false;
    *value = number * unit;
    return true;
}
