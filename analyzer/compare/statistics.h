/* The gate's tests of significance. */
#pragma once

#include <stddef.h>

/* The chance that Student's t with these degrees of freedom exceeds `t`. */
double student_tail(double t, double degrees);

/* Welch's one-sided t-test. Returns the p-value for "the candidate's mean is larger". Each side needs at
 * least two values. If neither side varies, the result is 0 for a rise, 1 for a fall, and 0.5 for no
 * change. */
double welch_rise(const double baseline[], size_t baseline_count, const double candidate[],
                  size_t candidate_count);

/* Applies Holm's correction for multiple tests, in place. Of n p-values, the smallest is multiplied by n,
 * the next by n - 1, and so on. No result is less than the one before it, or more than 1. For example,
 * 0.01, 0.011 and 0.04 become 0.03, 0.03 and 0.04. */
void holm_adjust(double p_values[], size_t count);

double mean_of(const double values[], size_t count);
double median_of(const double values[], size_t count);
