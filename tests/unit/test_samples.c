#include "suites.h"
#include "table/samples.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The ranges of values cover each code path: counting sort, radix sort, and values wider than 32 bits. */
START_TEST(any_mix_of_adds_and_merges_equals_a_sorted_list)
{
    static const uint64_t spreads[] = {3, 900, 5000000, UINT64_C(1) << 33};
    uint64_t state = _i + 1;
    ARRAY(int64_t) plain = {0};
    Samples *samples = NULL, *other = NULL;
    for (size_t left = _i < 4 ? 1 + _i * 7 : 30000; left > 0; left--) {
        int64_t value = random_below(&state, spreads[_i % 4]);
        int64_t count = random_below(&state, 20) ? 1 : 3;
        samples_add(random_below(&state, 3) ? &samples : &other, value, count);
        while (count-- > 0)
            *array_push(&plain) = value;
    }
    samples_merge(&samples, other);
    ck_assert_ptr_nonnull(plain.items);
    qsort(plain.items, plain.count, sizeof *plain.items, compare);

    size_t distinct, at = 0;
    SampleCount *list = samples_list(samples, &distinct);
    bool equal = true;
    for (size_t i = 0; i < distinct; i++) {
        equal &= list[i].count > 0 && (i == 0 || list[i - 1].value < list[i].value);
        for (int64_t j = 0; j < list[i].count; j++, at++)
            equal &= at < plain.count && plain.items[at] == list[i].value;
    }
    ck_assert(equal && at == plain.count);
    ck_assert_int_eq(samples_median(samples), (plain.items[(at - 1) / 2] + plain.items[at / 2] + 1) / 2);
    free(list);
    free(samples);
    free(other);
    array_free(&plain);
}
END_TEST

SUITE(samples)
{
    tcase_add_loop_test(tests, any_mix_of_adds_and_merges_equals_a_sorted_list, 0, 8);
}
