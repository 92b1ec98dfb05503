/* The gate's tests of significance. */
#pragma once

#include <stddef.h>

/* The chance that Student's t with these degrees of freedom exceeds `t`. */
double student_tail(double t, double degrees);

/* Welch's one-sided test: the p-value for the candidate's mean being the larger. Each side needs two values.
 * With no spread on either side it is 0 for a rise, 1 for a fall, and one half for neither. */
double welch_rise(const double baseline[], size_t baseline_count, const double candidate[],
                  size_t candidate_count);

/* Replaces each p-value by Holm's adjusted one. */
void holm_adjust(double p_values[], size_t count);

double mean_of(const double values[], size_t count);
double median_of(const double values[], size_t count);
