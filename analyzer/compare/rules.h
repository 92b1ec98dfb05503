/* What a gate is told to hold a candidate to, by flags and by a rules file. */
#pragma once

#include "base/error.h"
#include "base/quantities.h"
#include "import/input.h"

/* X(constant, name): what makes a gate refuse its runs or rules, unless it is allowed by that name. */
#define DOUBTS(X)                                                                                            \
    X(EMPTY_RUN, "empty_run")                                                                                \
    X(FAILED_RUN, "failed_run")                                                                              \
    X(TRUNCATED_FILES, "truncated_files")                                                                    \
    X(DROPPED_EVENTS, "dropped_events")                                                                      \
    X(SKIPPED_EVENTS, "skipped_events")                                                                      \
    X(CUPTI_HANDOVERS, "cupti_handovers")                                                                    \
    X(CUPTI_FAILURES, "cupti_failures")                                                                      \
    X(MISSING_PARTS, "missing_parts")                                                                        \
    X(GPU_MODEL, "gpu_model")                                                                                \
    X(TIMING_SOURCE, "timing_source")                                                                        \
    X(RECORDING_OPTIONS, "recording_options")                                                                \
    X(RANKS, "ranks")                                                                                        \
    X(STEPS, "steps")                                                                                        \
    X(DEVICE_WORK, "device_work")                                                                            \
    X(UNMATCHED_RULE, "unmatched_rule")                                                                      \
    X(UNKNOWN_KEY, "unknown_key")

#define DOUBT_CONSTANT(constant, name) DOUBT_##constant,
typedef enum {
    DOUBTS(DOUBT_CONSTANT) DOUBT_COUNT
} Doubt;
#undef DOUBT_CONSTANT

extern const char *const doubt_names[DOUBT_COUNT];

typedef enum {
    RULE_THRESHOLD,
    RULE_FLOOR,
    RULE_TOLERANCE,
    RULE_IGNORE,
    RULE_BUDGET
} RuleKind;

typedef struct {
    const char *key;
    Quantity quantity;
    const char *table, *metric; /* the measure that it limits */
} Budget;

typedef struct {
    RuleKind kind;
    int line;
    const char *table;    /* or NULL for all */
    char *pattern;        /* in lower case */
    const Budget *budget; /* of RULE_BUDGET */
    double value;
    bool matched;
} Rule;

/* A setting that is not given is NAN or UNKNOWN. What is given first, as by a flag, stays. */
typedef struct {
    double threshold, floor_ns;
    int64_t warmup;
    bool strict;
    unsigned allowed; /* bit n for Doubt n */
    const char *path;
    ARRAY(Rule) list;
} Rules;

Rules rules_new(void);
void rules_free(Rules *rules);

/* Takes names of doubts, with commas or spaces between them. */
bool rules_allow(Rules *rules, const char *names, Error *error);

/* An error names the file and the line. */
bool rules_read_file(Rules *rules, const char *path, Error *error);
bool rules_read(Rules *rules, Input *input, Error *error);

/* Whether the rule's pattern matches the whole name or a kernel's function alone, in any letter case. */
bool rule_matches(const Rule *rule, const char *table, const char *name);
