/* The counters of the `health` table: everything in a trace that was lost, was repaired, or may be wrong. */
#pragma once

#include <stdbool.h>

/* X(constant, name in the health table, what it counts). The problems in the first group cannot be
 * seen in the events any more, so an export stores their counts. The model computes the second group from the
 * events. */
#define HEALTH_PROBLEMS(X)                                                                                   \
    X(TRUNCATED_FILES, "truncated_files", "files that end early; their complete events are reported")        \
    X(EMPTY_FILES, "empty_files", "empty files that are named like traces; each may be a lost rank")         \
    X(UNREADABLE_FILES, "unreadable_files",                                                                  \
      "files that are named like traces but are not; each may be a lost rank")                               \
    X(UNREAD_DEVICE_EVENTS, "unread_device_events",                                                          \
      "events that seem to be device work, in a form that kernspan cannot read")                             \
    X(DROPPED_EVENTS, "dropped_events", "events that the recorder or CUPTI could not keep")                  \
    X(LOSS_WARNINGS, "loss_warnings", "warnings by the profiler that it may have lost device events")        \
    X(SKIPPED_EVENTS, "skipped_events", "events too malformed to use")                                       \
    X(MISSING_PARTS, "missing_parts", "parts of a multi-task summary that no task has written")              \
    X(REPAIRED_STRINGS, "repaired_strings", "strings with bad escapes, control characters or invalid UTF-8") \
    X(REPAIRED_SYNTAX, "repaired_syntax", "stray or missing commas, and values that JSON does not allow")    \
    X(REPAIRED_RANGES, "repaired_ranges", "host events whose start or end was moved, so that they nest")     \
    X(UNRESOLVED_MODULES, "unresolved_modules",                                                              \
      "stripped, missing or rebuilt binaries, shown as module+offset")                                       \
    X(CUPTI_HANDOVERS, "cupti_handovers", "times that the program took over CUPTI")                          \
    X(CUPTI_FAILURES, "cupti_failures", "processes in which CUPTI failed, so that later work has no times")  \
    X(RECORDER_STALLS, "recorder_stalls",                                                                    \
      "times that the recorder held up the program, because its disk was slow")                              \
    X(UNATTRIBUTED_GRAPH_WORK, "unattributed_graph_work",                                                    \
      "kernels and copies of graphs that match nothing in --captures")                                       \
                                                                                                             \
    X(UNFINISHED_CALLS, "unfinished_calls", "calls and ranges still open when the trace ends")               \
    X(UNTIMED_EVENTS, "untimed_events", "device events with no usable time; they count as calls only")       \
    X(UNMATCHED_DEVICE_EVENTS, "unmatched_device_events", "device events whose launch is not in the trace")  \
    X(UNMATCHED_LAUNCHES, "unmatched_launches",                                                              \
      "launches that succeeded, but whose device work is not in the trace")                                  \
    X(UNMATCHED_FREES, "unmatched_frees", "frees of memory allocated before the trace began")                \
    X(CLOCK_SKEW_EVENTS, "clock_skew_events", "device events that start before their launch does")           \
    X(MISNESTED_RANGES, "misnested_ranges", "host events that partly overlap another on their thread")

#define HEALTH_CONSTANT(constant, name, meaning) HEALTH_##constant,
typedef enum {
    HEALTH_PROBLEMS(HEALTH_CONSTANT) HEALTH_PROBLEM_COUNT
} HealthProblem;
#undef HEALTH_CONSTANT

/* Whether the problem leaves a report's figures as they should be. A report lists such problems last. */
static inline bool health_is_minor(HealthProblem problem)
{
    return problem == HEALTH_LOSS_WARNINGS || problem == HEALTH_REPAIRED_STRINGS ||
           problem == HEALTH_REPAIRED_SYNTAX || problem == HEALTH_REPAIRED_RANGES ||
           problem == HEALTH_UNRESOLVED_MODULES || problem == HEALTH_UNMATCHED_DEVICE_EVENTS ||
           problem == HEALTH_UNMATCHED_FREES || problem == HEALTH_MISNESTED_RANGES ||
           problem == HEALTH_RECORDER_STALLS;
}
