/* What could make a gate pass by accident: runs that are not whole, or not alike. */
#pragma once

#include "compare/comparison.h"

/* The fewest steps of any rank that has some; 0 if none has. */
int64_t run_steps(const ComparedRun *run);

/* Whether any of its kernels was timed. */
bool has_device_work(const ComparedRun *run);

/* Checks one run by itself, or all of them against one another. */
bool check_run(Comparison *comparison, const ComparedRun *run, Error *error);
bool check_runs_alike(Comparison *comparison, Error *error);

/* Fails with the sentence, unless the doubt is allowed: then it becomes a note. */
__attribute__((format(printf, 4, 5))) bool raise_doubt(Comparison *comparison, Doubt doubt, Error *error,
                                                       const char *format, ...);

__attribute__((format(printf, 2, 3))) void add_note(Comparison *comparison, const char *format, ...);
