/* The expected values are SciPy 1.17's: t.sf(), and ttest_ind(equal_var=False, alternative="greater"). */
#include "suites.h"

#include "base/memory.h"
#include "compare/statistics.h"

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
    tcase_add_test(tests, holm_multiplies_by_the_number_of_remaining_tests_and_keeps_the_order);
}
