/* The table `health`, for problems that are found only after the traces are read. */
#pragma once

#include "model/health.h"
#include "table/table.h"

/* Counts a problem of the whole run, such as a missing part of a summary. */
void health_add(Table *health, HealthProblem problem, int64_t count);
