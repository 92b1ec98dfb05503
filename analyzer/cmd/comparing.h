/* What diff and gate share: their common flags, reading their runs, and writing the comparison. */
#pragma once

#include "cmd/reading.h"
#include "compare/comparison.h"
#include "pipeline/run.h"

enum {
    OPTION_WARMUP = 0x2000,
    OPTION_THRESHOLD,
    OPTION_FLOOR,
    OPTION_FORMAT,
    OPTION_UNIT,
    OPTION_TOP,
    OPTION_FORCE
};

// clang-format off
#define COMPARING_OPTIONS \
    {"warmup", required_argument, NULL, OPTION_WARMUP}, \
    {"threshold", required_argument, NULL, OPTION_THRESHOLD}, \
    {"floor", required_argument, NULL, OPTION_FLOOR}, \
    {"format", required_argument, NULL, OPTION_FORMAT}, \
    {"unit", required_argument, NULL, OPTION_UNIT}, \
    {"top", required_argument, NULL, OPTION_TOP}, \
    {"output", required_argument, NULL, 'o'}, \
    {"force", no_argument, NULL, OPTION_FORCE}, \
    READING_OPTIONS
// clang-format on

#define COMPARING_HELP                                                                                       \
    "  --warmup N            leave out each run's first N steps (1)\n"                                       \
    "  --threshold PERCENT   a smaller change of a time is none (5%)\n"                                      \
    "  --floor TIME          nor is one below this much a step (10us)\n"                                     \
    "  --unit UNIT           ns, us, ms or s (JSON and CSV always have ns)\n"                                \
    "  --top N               the first N rows (30 in text and Markdown, else all)\n" READING_HELP            \
    "  -o, --output FILE     write to FILE\n"                                                                \
    "  --force               replace FILE if it exists\n"

typedef struct {
    char *name;
    Summary summary;
} NamedRun;

typedef struct {
    ReadOptions reading;
    Rules rules;
    Comparison comparison;
    ARRAY(NamedRun) runs;
    int format, unit;
    int64_t top;
    const char *output;
    bool force, wants_help;
} Comparing;

void comparing_begin(Comparing *comparing, bool gating);

/* Takes one of COMPARING_OPTIONS, 'h', or the '?' of command_next_option(). */
bool comparing_parse(Comparing *comparing, int option, const char *value, Error *error);

/* Settles the format, and fails at once if the result could not be written. */
bool comparing_check_output(Comparing *comparing, Error *error);

/* Reads a trace or a summary as one run, which messages call `name`. */
bool comparing_add_run(Comparing *comparing, Side side, char *path, const char *name, Error *error);

/* Compares the runs and writes the result. */
bool comparing_conclude(Comparing *comparing, Error *error);

/* Frees it, and gives the exit status, having printed the error if there is one. */
int comparing_end(Comparing *comparing, const Error *error);
