/* Amounts as people write them in flags and rules: "5%", "10 us", "8GiB", "300". */
#pragma once

#include "base/error.h"

typedef enum {
    QUANTITY_SHARE,
    QUANTITY_TIME,
    QUANTITY_BYTES,
    QUANTITY_COUNT
} Quantity;

/* Gives a share as a fraction, a time in nanoseconds. With `rest`, more may follow after a space, and *rest
 * points there. The error says what `what` takes. */
bool quantity_parse(const char *what, const char *text, Quantity quantity, double *value, const char **rest,
                    Error *error);
