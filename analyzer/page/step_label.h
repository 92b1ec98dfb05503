/* How the page names a step. The script finds a step in the timeline by this label, so each step of a rank
 * has its own: steps numbered 0, 1, 0, 1 are "0", "1", "0 (round 2)" and "1 (round 2)". */
#pragma once

#include <stdint.h>

typedef struct {
    char text[sizeof "-9223372036854775808 (round -9223372036854775808)"];
} StepLabel;

/* `round` is Step.round, which counts from 0. */
StepLabel step_label(int64_t round, int64_t number);
