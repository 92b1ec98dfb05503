/* The expected values are SciPy 1.17's: t.sf(), and ttest_ind(equal_var=False, alternative="greater"). */
#include "suites.h"

#include "base/memory.h"
#include "compare/looks.h"
#include "compare/statistics.h"

#include <math.h>

static const struct {
    double t, degrees, tail;
} tails[] = {
    {0.3, 2, 0.3962428304200888},      {-1.5, 4.5, 0.8998904571719233},
    {2.1, 17.2, 0.02538884400082691},  {9, 18, 2.2021393645910293e-08},
    {40, 2.01, 0.0003028746102667799}, {0.0001, 1000, 0.49996011574433513},
    {6, 1000, 1.3776845866887376e-09}, {0, 5, 0.5},
};

START_TEST(the_t_distribution_agrees_with_scipy)
{
    ck_assert_double_eq_tol(student_tail(tails[_i].t, tails[_i].degrees) / tails[_i].tail, 1, 1e-10);
}

static double welch_rise(const double baseline[], size_t baseline_count, const double candidate[],
                         size_t candidate_count)
{
    return estimate_p_value(estimate_unpaired(baseline, baseline_count, candidate, candidate_count));
}

START_TEST(welchs_test_agrees_with_scipy)
{
    const double baseline[] = {10.1, 9.8, 10.4, 10.0, 9.7};
    ck_assert_double_eq_tol(welch_rise(baseline, 5, (double[]){10.9, 10.2, 11.4, 10.8}, 4),
                            0.01737012271300394, 1e-12);
    ck_assert_double_eq_tol(welch_rise(baseline, 5, (double[]){9.9, 9.0, 10.1}, 3), 0.783177136763525, 1e-12);
    ck_assert_double_eq_tol(welch_rise(baseline, 5, (double[]){10.5, 10.5, 10.5}, 3), 0.007533849281423673,
                            1e-12);
}

START_TEST(samples_with_no_variance_give_0_1_or_one_half)
{
    const double low[] = {0.1, 0.1, 0.1};
    const double high[] = {0.7, 0.7, 0.7};
    ck_assert_double_eq(welch_rise(low, 3, high, 3), 0);
    ck_assert_double_eq(welch_rise(high, 3, low, 3), 1);
    ck_assert_double_eq(welch_rise(low, 3, low, 2), 0.5);
}

START_TEST(a_quantile_is_the_inverse_of_the_tail)
{
    /* From a printed table of Student's t. */
    ck_assert_double_eq_tol(student_quantile(0.025, 4), 2.776, 1e-3);
    ck_assert_double_eq_tol(student_quantile(0.001, 2), 22.327, 1e-3);
    ck_assert_double_eq_tol(student_quantile(0.1, 30), 1.310, 1e-3);
}

START_TEST(the_paired_test_ignores_what_a_pair_shares)
{
    /* The differences are 1, 2 and 3, so t is 2 / (1 / sqrt(3)). With 2 degrees of freedom, the tail is
     * 1/2 - t / (2 sqrt(2 + t^2)). */
    Estimate estimate = estimate_paired((double[]){10, 50, 90}, (double[]){11, 52, 93}, 3);
    ck_assert_double_eq_tol(estimate_p_value(estimate), 0.5 - sqrt(12) / (2 * sqrt(14)), 1e-12);
}

START_TEST(the_looks_share_the_whole_error_whatever_the_limit)
{
    Look look = {0};
    double total = 0;
    while (!look.is_last) {
        size_t before = look.runs;
        look = look_after(before, _i);
        ck_assert_uint_gt(look.runs, before);
        ck_assert_double_gt(look.share, 0);
        total += look.share;
    }
    ck_assert_uint_eq(look.runs, _i);
    ck_assert_double_eq_tol(total, 1, 1e-12);
}

START_TEST(holm_multiplies_by_the_number_of_remaining_tests_and_keeps_the_order)
{
    double p_values[] = {0.04, 0.01, 0.6, 0.011, 0.9};
    const double adjusted[] = {0.12, 0.05, 1, 0.05, 1};
    holm_adjust(p_values, COUNT_OF(p_values));
    for (size_t i = 0; i < COUNT_OF(p_values); i++)
        ck_assert_double_eq_tol(p_values[i], adjusted[i], 1e-15);
}

SUITE(statistics)
{
    tcase_add_loop_test(tests, the_t_distribution_agrees_with_scipy, 0, COUNT_OF(tails));
    tcase_add_test(tests, welchs_test_agrees_with_scipy);
    tcase_add_test(tests, samples_with_no_variance_give_0_1_or_one_half);
    tcase_add_test(tests, a_quantile_is_the_inverse_of_the_tail);
    tcase_add_test(tests, the_paired_test_ignores_what_a_pair_shares);
    tcase_add_loop_test(tests, the_looks_share_the_whole_error_whatever_the_limit, LEAST_TESTABLE_RUNS, 40);
    tcase_add_test(tests, holm_multiplies_by_the_number_of_remaining_tests_and_keeps_the_order);
}
