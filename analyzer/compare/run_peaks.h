/* The peak that a memory budget limits. */
#pragma once

#include "compare/comparison.h"

typedef struct {
    double bytes;      /* NAN if the run has no figure */
    const char *doubt; /* why the true peak may be higher, as words that follow the run's name; or NULL */
} RunPeak;

/* The peak of the fullest GPU, or of the fullest place on the host if the run used no GPU. It covers the
 * whole run, because memory must fit during the warm-up too. */
RunPeak run_peak_of(const ComparedRun *run, const Metric *metric);
