/* The gate's tests of significance. */
#pragma once

#include <stddef.h>

/* The chance that Student's t with these degrees of freedom exceeds `t`. */
double student_tail(double t, double degrees);

/* The t that is exceeded with the chance `tail`, which is above 0 and below a half. */
double student_quantile(double tail, double degrees);

/* How much larger the candidate's mean is, and how well that is known. */
typedef struct {
    double rise, standard_error, degrees;
} Estimate;

/* As in Welch's t-test. Each side needs at least two values. */
Estimate estimate_unpaired(const double baseline[], size_t baseline_count, const double candidate[],
                           size_t candidate_count);

/* As in the paired t-test, which removes the noise that the two values of a pair share. */
Estimate estimate_paired(const double baseline[], const double candidate[], size_t count);

/* The one-sided p-value for "the candidate's mean is larger". If nothing varies, it is 0 for a rise, 1 for a
 * fall, and 0.5 for no change. */
double estimate_p_value(Estimate estimate);

/* Applies Holm's correction for multiple tests, in place. Of n p-values, the smallest is multiplied by n,
 * the next by n - 1, and so on. No result is less than the one before it, or more than 1. For example,
 * 0.01, 0.011 and 0.04 become 0.03, 0.03 and 0.04. */
void holm_adjust(double p_values[], size_t count);

double mean_of(const double values[], size_t count);

/* It is 0 if a value is not positive. */
double geometric_mean_of(const double values[], size_t count);
double median_of(const double values[], size_t count);
void reals_sort(double values[], size_t count);
