/* A gate must never pass by accident, so it refuses runs that are incomplete or that are not alike. */
#pragma once

#include "compare/comparison.h"

/* The fewest steps of any rank that has steps, or 0 if no rank has. */
int64_t run_steps(const ComparedRun *run);

bool run_has_timed_kernels(const ComparedRun *run);

/* Checks each run by itself, and then the runs against one another. */
bool refusals_check(Comparison *comparison, Error *error);

/* A candidate may have no kernels because its launches fail, and that is a failure and no refusal. So if it
 * has failed calls, refusals_check() leaves out whether kernels were timed. Call this if those calls turn out
 * not to fail the gate. */
bool refusals_check_device_work(Comparison *comparison, Error *error);

/* In a gate, sets the error to this sentence and returns false. In a diff, or if --allow names the reason,
 * the sentence becomes a note and the result is true. */
__attribute__((format(printf, 4, 5))) bool refuse(Comparison *comparison, RefusalReason reason, Error *error,
                                                  const char *format, ...);

/* Refuses a rule that matches no row, or a budget for something that was not measured. */
bool refuse_unmatched_rule(Comparison *comparison, const Rule *rule, Error *error);
