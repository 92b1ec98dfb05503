/* The limits that a gate checks a candidate against. They come from flags and from a rules file. */
#pragma once

#include "base/error.h"
#include "compare/metrics.h"

/* X(constant, name): the reasons for which a gate refuses to judge, unless --allow names the reason. */
#define REFUSAL_REASONS(X)                                                                                   \
    X(EMPTY_RUN, "empty_run")                                                                                \
    X(FAILED_RUN, "failed_run")                                                                              \
    X(TRUNCATED_FILES, "truncated_files")                                                                    \
    X(UNREADABLE_FILES, "unreadable_files")                                                                  \
    X(UNREAD_DEVICE_EVENTS, "unread_device_events")                                                          \
    X(UNMATCHED_LAUNCHES, "unmatched_launches")                                                              \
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
    X(REQUEST_MIX, "request_mix")                                                                            \
    X(UNKNOWN_PEAK, "unknown_peak")                                                                          \
    X(UNPROVEN_RISE, "unproven_rise")                                                                        \
    X(UNMATCHED_RULE, "unmatched_rule")                                                                      \
    X(UNKNOWN_KEY, "unknown_key")

#define REFUSAL_CONSTANT(constant, name) REFUSAL_##constant,
typedef enum {
    REFUSAL_REASONS(REFUSAL_CONSTANT) REFUSAL_COUNT
} RefusalReason;
#undef REFUSAL_CONSTANT

extern const char *const refusal_names[REFUSAL_COUNT];

typedef enum {
    RULE_THRESHOLD,
    RULE_FLOOR,
    RULE_TOLERANCE,
    RULE_IGNORE,
    RULE_BUDGET
} RuleKind;

typedef struct {
    RuleKind kind;
    int line;
    const char *table;    /* NULL if the rule is for every table */
    char *pattern;        /* in lower case */
    const Metric *metric; /* what a RULE_BUDGET limits */
    double value;
    bool matched;
} Rule;

/* A setting that is not given is NAN or UNKNOWN. Flags are read first, and the file does not replace them. */
typedef struct {
    double threshold, floor_ns;
    int64_t warmup;
    bool strict;
    bool use_inferred_steps; /* see whole_runs.h */
    unsigned allowed;        /* bit n is set if RefusalReason n is allowed */
    const char *path;
    ARRAY(Rule) list;
} Rules;

Rules rules_new(void);
void rules_free(Rules *rules);

/* Whether the rule's pattern matches the whole name, in any letter case. For a kernel it may instead match
 * the function's own name, without its namespace and arguments. */
bool rule_matches(const Rule *rule, const char *table, const char *name, bool is_kernel);
