#include "compare/statistics.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TERMS = 10000
};

static double away_from_zero(double value)
{
    return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The regularized incomplete beta function, as the continued fraction of DLMF 8.17.22 by Lentz's method. It
 * converges quickly for x below (a + 1) / (a + b + 2). */
static double beta_fraction(double x, double one_minus_x, double a, double b)
{
    double fraction = 1;
    double numerators = 1;
    double denominators = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        int m = term / 2;
        double d = x * (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + term - 1) * (a + term));
        denominators = 1 / away_from_zero(1 + d * denominators);
        numerators = away_from_zero(1 + d / numerators);
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-15)
            break;
    }
    int sign;
    double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
    return exp(a * log(x) + b * log(one_minus_x) - log_beta) / (a * fraction);
}

double student_tail(double t, double degrees)
{
    double a = degrees / 2;
    double x = degrees / (degrees + t * t);
    double one_minus_x = 1 / (1 + degrees / (t * t));
    double both_tails = x < (a + 1) / (a + 2.5) ? beta_fraction(x, one_minus_x, a, 0.5)
                                                : 1 - beta_fraction(one_minus_x, x, 0.5, a);
    return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

double student_quantile(double tail, double degrees)
{
    double low = 0, high = 1;
    while (student_tail(high, degrees) > tail)
        high *= 2;
    while (high - low > 1e-9 * high) {
        double middle = (low + high) / 2;
        *(student_tail(middle, degrees) > tail ? &low : &high) = middle;
    }
    return high;
}

/* Summing distances from the first value makes the mean of equal values exactly that value. */
double mean_of(const double values[], size_t count)
{
    double sum = 0;
    for (size_t i = 1; i < count; i++)
        sum += values[i] - values[0];
    return values[0] + sum / count;
}

/* Ratios to the first value make the mean of equal values exactly that value. */
double geometric_mean_of(const double values[], size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] <= 0)
            return 0;
        sum += log(values[i] / values[0]);
    }
    return values[0] * exp(sum / count);
}

static double variance_of_mean(const double values[], size_t count)
{
    double mean = mean_of(values, count);
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return squares / (count - 1) / count;
}

Estimate estimate_unpaired(const double baseline[], size_t baseline_count, const double candidate[],
                           size_t candidate_count)
{
    double before = variance_of_mean(baseline, baseline_count);
    double after = variance_of_mean(candidate, candidate_count);
    double weight = before + after == 0 ? 0.5 : before / (before + after);
    return (Estimate){
        .rise = mean_of(candidate, candidate_count) - mean_of(baseline, baseline_count),
        .standard_error = sqrt(before + after),
        .degrees = 1 / (weight * weight / (baseline_count - 1) +
                        (1 - weight) * (1 - weight) / (candidate_count - 1)),
    };
}

Estimate estimate_paired(const double baseline[], const double candidate[], size_t count)
{
    double *rises = memory_new(count, sizeof *rises);
    for (size_t i = 0; i < count; i++)
        rises[i] = candidate[i] - baseline[i];
    Estimate estimate = {mean_of(rises, count), sqrt(variance_of_mean(rises, count)), count - 1};
    free(rises);
    return estimate;
}

double estimate_p_value(Estimate estimate)
{
    if (estimate.standard_error == 0)
        return estimate.rise > 0 ? 0 : estimate.rise < 0 ? 1 : 0.5;
    return student_tail(estimate.rise / estimate.standard_error, estimate.degrees);
}

static int compare_reals(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

typedef struct {
    double p_value;
    size_t index;
} Ranked;

void holm_adjust(double p_values[], size_t count)
{
    Ranked *ranked = memory_new(count, sizeof *ranked);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (Ranked){p_values[i], i};
    qsort(ranked, count, sizeof *ranked, compare_reals);
    double adjusted = 0;
    for (size_t i = 0; i < count; i++) {
        adjusted = fmin(1, fmax(adjusted, ranked[i].p_value * (count - i)));
        p_values[ranked[i].index] = adjusted;
    }
    free(ranked);
}

void reals_sort(double values[], size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
}

double median_of(const double values[], size_t count)
{
    double *sorted = memcpy(memory_new(count, sizeof *sorted), values, count * sizeof *sorted);
    reals_sort(sorted, count);
    double median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    free(sorted);
    return median;
}
