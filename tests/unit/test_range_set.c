/* Tests range sets against a naive version that has one bit for each instant. */
#include "suites.h"

#include "base/value.h"
#include "model/range_set.h"

enum {
    INSTANTS = 64,
    TRIALS = 5000
};

static uint64_t bits_between(int64_t start, int64_t end)
{
    uint64_t bits = 0;
    for (int64_t instant = start; instant < end; instant++)
        bits |= UINT64_C(1) << instant;
    return bits;
}

/* Converts a set to bits. It also checks that the ranges are sorted, are not empty, and do not touch. */
static uint64_t bits_of(const RangeSet *set)
{
    uint64_t bits = 0;
    int64_t last_end = -1;
    ARRAY_FOR_EACH (range, set) {
        ck_assert(last_end < range->start_ns && range->start_ns < range->end_ns);
        bits |= bits_between(range->start_ns, range->end_ns);
        last_end = range->end_ns;
    }
    return bits;
}

static RangeSet random_set(uint64_t *seed, uint64_t *bits)
{
    RangeSet set = {0};
    int64_t reach = UNKNOWN;
    int64_t covered = 0;
    uint64_t longest = 1 + random_below(seed, 20);
    *bits = 0;
    for (int64_t start = random_below(seed, 80); start < INSTANTS; start += random_below(seed, 12)) {
        int64_t end = value_min(INSTANTS, start + random_below(seed, longest));
        range_set_add(&set, start, end);
        covered += range_cover(&reach, start, end);
        *bits |= bits_between(start, end);
    }
    ck_assert_uint_eq(bits_of(&set), *bits);
    ck_assert_int_eq(covered, __builtin_popcountll(*bits));
    return set;
}

static void check_and_free(RangeSet set, uint64_t bits)
{
    ck_assert_uint_eq(bits_of(&set), bits);
    ck_assert_int_eq(range_set_length(&set), __builtin_popcountll(bits));
    array_free(&set);
}

START_TEST(operations_agree_with_those_on_bits)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t a_bits;
        uint64_t b_bits;
        RangeSet a = random_set(&seed, &a_bits);
        RangeSet b = random_set(&seed, &b_bits);
        check_and_free(range_set_union(&a, &b), a_bits | b_bits);
        check_and_free(range_set_intersection(&a, &b), a_bits & b_bits);
        check_and_free(range_set_difference(&a, &b), a_bits & ~b_bits);
        ck_assert_int_eq(range_set_overlap(&a, &b), __builtin_popcountll(a_bits & b_bits));
        array_free(&a);
        array_free(&b);
    }
}

START_TEST(queries_agree_with_those_on_bits)
{
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t bits;
        RangeSet set = random_set(&seed, &bits);
        int64_t start = random_below(&seed, INSTANTS),
                end = start + 1 + random_below(&seed, INSTANTS - start);
        uint64_t interval = bits_between(start, end);
        ck_assert_int_eq(range_set_within(&set, start, end), __builtin_popcountll(bits & interval));
        ck_assert_int_eq(range_set_outside(&set, start, end), __builtin_popcountll(~bits & interval));
        int64_t until = end;
        uint64_t alike = range_set_holds(&set, start, &until) ? bits : ~bits;
        ck_assert(start < until && (bits_between(start, until) & ~alike) == 0);
        ck_assert(until == end || (alike >> until & 1) == 0);
        array_free(&set);
    }
}

SUITE(range_set)
{
    tcase_add_test(tests, operations_agree_with_those_on_bits);
    tcase_add_test(tests, queries_agree_with_those_on_bits);
}
