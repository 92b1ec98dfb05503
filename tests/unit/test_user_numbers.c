/* Tests the parsing of sizes and step ranges. --keep-last, import limits and rules files each accept
 * different units, and must keep doing so for compatibility. */
#include "suites.h"

#include "base/quantities.h"
#include "import/import.h"
#include "kernspan_run.h"

#define REFUSED (-1)
#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
#define TIB (KIB * GIB)

static const struct {
    const char *text;
    int64_t keep_last, limit, rule;
} sizes[] = {
    {"0", 0, REFUSED, 0},
    {"300", 300, 300, REFUSED},
    {"007", 7, 7, REFUSED},
    {"3B", REFUSED, REFUSED, 3},
    {"3K", 3 * KIB, 3 * KIB, REFUSED},
    {"3m", 3 * MIB, 3 * MIB, REFUSED},
    {"3G", 3 * GIB, 3 * GIB, REFUSED},
    {"3T", REFUSED, 3 * TIB, REFUSED},
    {"3kB", 3 * KIB, REFUSED, 3000},
    {"3MB", 3 * MIB, REFUSED, 3000000},
    {"3gb", 3 * GIB, REFUSED, 3000000000},
    {"3TB", REFUSED, REFUSED, 3000000000000},
    {"3KiB", 3 * KIB, REFUSED, 3 * KIB},
    {"3MIB", 3 * MIB, REFUSED, 3 * MIB},
    {"3gib", 3 * GIB, REFUSED, 3 * GIB},
    {"3TiB", REFUSED, REFUSED, 3 * TIB},
    {"1.5M", 1536 * KIB, REFUSED, REFUSED},
    {".5MiB", 512 * KIB, REFUSED, 512 * KIB},
    {"2.MB", 2 * MIB, REFUSED, 2000000},
    {"1e3MB", REFUSED, REFUSED, 1000000000},
    {" 3 MB ", REFUSED, REFUSED, 3000000},
    {"1048576T", REFUSED, INT64_C(1) << 60, REFUSED},
    {"1048577T", REFUSED, REFUSED, REFUSED},
    {"99999999999999999999", REFUSED, REFUSED, REFUSED},
    {"9999999999T", REFUSED, REFUSED, REFUSED},
    {"1.2.3MB", REFUSED, REFUSED, REFUSED},
    {"3MBs", REFUSED, REFUSED, REFUSED},
    {"3Mi", REFUSED, REFUSED, REFUSED},
    {"+3MB", REFUSED, REFUSED, REFUSED},
    {"-3", REFUSED, REFUSED, REFUSED},
    {"0x10", REFUSED, REFUSED, REFUSED},
    {"MB", REFUSED, REFUSED, REFUSED},
    {"", REFUSED, REFUSED, REFUSED},
};

START_TEST(keep_last_counts_every_unit_in_powers_of_1024)
{
    uint64_t bytes;
    ck_assert_int_eq(kspan_parse_size(sizes[_i].text, &bytes) ? (int64_t)bytes : REFUSED,
                     sizes[_i].keep_last);
}

START_TEST(a_limit_is_a_whole_number_with_at_most_one_letter)
{
    ImportLimits limits;
    Error error;
    char *setting = memory_format("unpacked-bytes=%s", sizes[_i].text);
    bool parsed = import_parse_limit(&limits, setting, &error);
    free(setting);
    ck_assert_int_eq(parsed ? limits.unpacked_bytes : REFUSED, sizes[_i].limit);
}

START_TEST(a_rule_distinguishes_decimal_and_binary_units)
{
    double bytes;
    Error error;
    bool parsed = quantity_parse("peak", sizes[_i].text, QUANTITY_BYTES, &bytes, NULL, &error);
    ck_assert_int_eq(parsed ? (int64_t)bytes : REFUSED, sizes[_i].rule);
}

static const struct {
    const char *text;
    int64_t first, last;
} step_ranges[] = {
    {"2:5", 2, 5},
    {"3", 3, 3},
    {"2:", 2, INT64_MAX},
    {":5", 0, 5},
    {":", 0, INT64_MAX},
    {"02:02", 2, 2},
    {"2:99999999999999999999", 2, INT64_MAX},
    {"5:2", REFUSED, REFUSED},
    {"-1:2", REFUSED, REFUSED},
    {"1:+2", REFUSED, REFUSED},
    {"1:2:3", REFUSED, REFUSED},
    {" 1", REFUSED, REFUSED},
    {"", REFUSED, REFUSED},
};

START_TEST(either_end_of_the_recorded_steps_may_be_left_out)
{
    int64_t first, last;
    bool parsed = kspan_parse_steps(step_ranges[_i].text, &first, &last);
    ck_assert_int_eq(parsed ? first : REFUSED, step_ranges[_i].first);
    ck_assert_int_eq(parsed ? last : REFUSED, step_ranges[_i].last);
}

SUITE(user_numbers)
{
    tcase_add_loop_test(tests, keep_last_counts_every_unit_in_powers_of_1024, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, a_limit_is_a_whole_number_with_at_most_one_letter, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, a_rule_distinguishes_decimal_and_binary_units, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, either_end_of_the_recorded_steps_may_be_left_out, 0, COUNT_OF(step_ranges));
}
