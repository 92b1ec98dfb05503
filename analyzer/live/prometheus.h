/* Writes a job's status in Prometheus's text format. docs/watch.md lists the metrics. */
#pragma once

#include "live/status.h"

#include <stdio.h>

/* Every file begins with this. */
#define PROMETHEUS_FIRST_WORDS "# HELP kernspan_"

/* Prometheus stores each series that it has ever seen, so the kernels that get one are chosen once. */
typedef struct {
    const char *trace; /* the value of the label of that name */
    Names kernels;
} Metrics;

void metrics_write(Metrics *metrics, FILE *out, const JobStatus *status);
void metrics_free(Metrics *metrics);
