/* The flags of every verb that reads traces: how to find their steps and phases, and the limits on input. */
#pragma once

#include "pipeline/models.h"

#include <getopt.h>

enum {
    OPTION_STEP_AT = 0x1000,
    OPTION_PHASE,
    OPTION_LIMIT
};

// clang-format off
#define READING_OPTIONS \
    {"step-at", required_argument, NULL, OPTION_STEP_AT}, \
    {"phase", required_argument, NULL, OPTION_PHASE}, \
    {"limit", required_argument, NULL, OPTION_LIMIT}
// clang-format on

#define READING_HELP                                                                                         \
    "  --step-at PATTERN     start a step at each kernel launch, call or range that matches\n"               \
    "  --phase TYPE=PATTERN  ranges that match are step, dataloader, forward, backward,\n"                   \
    "                        optimization or evaluation; or range, to leave them alone\n"                    \
    "  --limit NAME=VALUE    raise a limit on input\n"

ReadOptions reading_defaults(void);

/* Takes one of READING_OPTIONS, or the '?' of command_next_option(), for which it fails with that error. */
bool reading_parse(ReadOptions *options, int option, const char *value, Error *error);
void reading_free(ReadOptions *options);

/* Reads FIRST:LAST, either of which may be left out, or one number. */
bool reading_parse_steps(const char *text, StepRange *steps, Error *error);
