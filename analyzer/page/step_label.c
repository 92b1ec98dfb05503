#include "page/step_label.h"

#include <inttypes.h>
#include <stdio.h>

StepLabel step_label(int64_t round, int64_t number)
{
    StepLabel label;
    if (round > 0)
        snprintf(label.text, sizeof label.text, "%" PRId64 " (round %" PRIu64 ")", number,
                 (uint64_t)round + 1);
    else
        snprintf(label.text, sizeof label.text, "%" PRId64, number);
    return label;
}
