/* The columns that the tables of named host events share: calls, and the host and device time under them. */
#pragma once

#include "analysis/tally.h"

enum {
    INCLUSIVE_NAME,
    INCLUSIVE_CALLS,
    INCLUSIVE_CPU,
    INCLUSIVE_CPU_AVG,
    INCLUSIVE_CPU_MIN,
    INCLUSIVE_CPU_MAX,
    INCLUSIVE_KERNEL,
    INCLUSIVE_DEVICE,
    INCLUSIVE_DEVICE_AVG,
    INCLUSIVE_DEVICE_MIN,
    INCLUSIVE_DEVICE_MAX,
    INCLUSIVE_OUTER_CALLS,
    /* No stretch of a long trace has all the time of a call that is in several. The extremes get the average
     * of such calls. */
    INCLUSIVE_SPREAD_CALLS,
    INCLUSIVE_SPREAD_DEVICE,
    INCLUSIVE_CUT_CALLS,
    INCLUSIVE_CUT_CPU,
    INCLUSIVE_COLUMN_COUNT
};

#define INCLUSIVE_COLUMNS(show_averages)                                                                     \
    [INCLUSIVE_NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},                                          \
    [INCLUSIVE_CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},                                       \
    [INCLUSIVE_CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},                                         \
    [INCLUSIVE_CPU_AVG] = {"avg_cpu_ns", CELL_TIME, MERGE_DERIVED, show_averages},                           \
    [INCLUSIVE_CPU_MIN] = {"min_cpu_ns", CELL_TIME, MERGE_MIN, SHOW_IN_DATA},                                \
    [INCLUSIVE_CPU_MAX] = {"max_cpu_ns", CELL_TIME, MERGE_MAX, SHOW_IN_DATA},                                \
    [INCLUSIVE_KERNEL] = {"kernel_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},                                  \
    [INCLUSIVE_DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},                               \
    [INCLUSIVE_DEVICE_AVG] = {"avg_device_ns", CELL_TIME, MERGE_DERIVED, show_averages},                     \
    [INCLUSIVE_DEVICE_MIN] = {"min_device_ns", CELL_TIME, MERGE_MIN, SHOW_IN_DATA},                          \
    [INCLUSIVE_DEVICE_MAX] = {"max_device_ns", CELL_TIME, MERGE_MAX, SHOW_IN_DATA},                          \
    [INCLUSIVE_OUTER_CALLS] = {"outer_calls", CELL_COUNT, MERGE_SUM, SHOW_NEVER},                            \
    [INCLUSIVE_SPREAD_CALLS] = {"spread_calls", CELL_COUNT, MERGE_COMPARED, SHOW_NEVER},                     \
    [INCLUSIVE_SPREAD_DEVICE] = {"spread_device_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER},                 \
    [INCLUSIVE_CUT_CALLS] = {"cut_calls", CELL_COUNT, MERGE_COMPARED, SHOW_NEVER},                           \
    [INCLUSIVE_CUT_CPU] = {"cut_cpu_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER}

#define INCLUSIVE_ORDERS                                                                                     \
    .finish_stretches = inclusive_finish_stretches,                                                          \
    .cpu_order = {"cpu_ns", "avg_cpu_ns", "max_cpu_ns", "min_cpu_ns"},                                       \
    .gpu_order = {"device_ns", "avg_device_ns", "max_device_ns", "min_device_ns"}

/* Counts a host event under its name, and returns its row, or NULL if the event is not in the selected steps.
 *
 * An event inside another of the same name adds a call but no time. An event outside the selected steps that
 * captured a graph adds the device time of the selected replays, but no call. */
Cell *inclusive_add(Tally *tally, uint32_t host_event);

void inclusive_derive(Cell row[], const RunTotals *totals);
void inclusive_finish_stretches(ViewId view, Table *table);
