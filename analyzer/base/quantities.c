#include "base/quantities.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    Quantity quantity;
    const char *name;
    double scale;
} units[] = {
    {QUANTITY_SHARE, "%", 0.01},     {QUANTITY_TIME, "ns", 1},        {QUANTITY_TIME, "us", 1e3},
    {QUANTITY_TIME, "µs", 1e3},      {QUANTITY_TIME, "μs", 1e3},      {QUANTITY_TIME, "ms", 1e6},
    {QUANTITY_TIME, "s", 1e9},       {QUANTITY_BYTES, "B", 1},        {QUANTITY_BYTES, "kB", 1e3},
    {QUANTITY_BYTES, "MB", 1e6},     {QUANTITY_BYTES, "GB", 1e9},     {QUANTITY_BYTES, "TB", 1e12},
    {QUANTITY_BYTES, "KiB", 0x1p10}, {QUANTITY_BYTES, "MiB", 0x1p20}, {QUANTITY_BYTES, "GiB", 0x1p30},
    {QUANTITY_BYTES, "TiB", 0x1p40}, {QUANTITY_COUNT, "", 1},
};

static const char *const examples[] = {
    [QUANTITY_SHARE] = "a percentage, such as 5% or 2.5%",
    [QUANTITY_TIME] = "a time, such as 10us, 2.5ms or 1s",
    [QUANTITY_BYTES] = "a size, such as 512MiB or 7.5GB",
    [QUANTITY_COUNT] = "a number, such as 300",
};

/* Decimal only: strtod() would also take nan, inf, signs and hexadecimal. */
static bool read_number(const char **text, double *number)
{
    char *end;
    *number = strtod(*text, &end);
    size_t length = end - *text;
    bool is_decimal = length > 0 && !strchr("+- ", **text) && strspn(*text, "0123456789.eE+-") >= length;
    *text = end + strspn(end, " \t");
    return is_decimal && *number < 1e18;
}

bool quantity_parse(const char *what, const char *text, Quantity quantity, double *value, const char **rest,
                    Error *error)
{
    const char *unit = text + strspn(text, " \t");
    double number;
    bool has_number = read_number(&unit, &number);
    size_t length = strcspn(unit, " \t");
    const char *after = unit + length + strspn(unit + length, " \t");
    for (size_t i = 0; has_number && (rest || !*after) && i < COUNT_OF(units); i++) {
        bool named = strlen(units[i].name) == length && strncasecmp(units[i].name, unit, length) == 0;
        if (units[i].quantity != quantity || !(named || (number == 0 && length == 0)))
            continue;
        *value = number * units[i].scale;
        if (rest)
            *rest = after;
        return true;
    }
    return error_set(error, "%s takes %s, not '%s'", what, examples[quantity], text);
}
