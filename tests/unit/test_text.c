#include "suites.h"

#include "base/terminal.h"
#include "base/text.h"
#include "render/amounts.h"

#include <stdlib.h>

static const struct {
    const char *pattern, *text;
    bool matches;
} patterns[] = {
    {"a*c", "abbc", true},  {"a*c", "abcd", false}, {"*a*b", "aab", true}, {"?x", "éx", true},
    {"f[0]", "f[0]", true}, {"f\\*", "f*", true},   {"f\\*", "fx", false}, {"a**", "a", true},
    {"", "a", false},       {"a?", "a", false},     {"a\\", "a\\", true},
};

START_TEST(the_only_wildcards_are_star_and_question_mark)
{
    ck_assert_int_eq(text_matches(patterns[_i].pattern, patterns[_i].text), patterns[_i].matches);
}

START_TEST(control_characters_and_invalid_bytes_are_escaped)
{
    char *visible = text_visible("é\033[2J\n\xc2\x9b\xff\xed\xa0\x80");
    ck_assert_str_eq(visible, "é\\x1b[2J\\n\\u009b\\xff\\xed\\xa0\\x80");
    free(visible);
}

static const struct {
    int width;
    const char *fitted;
} fits[] = {
    {76, "void at::native::each<4, at::Add<float>, Array<char*, 3>>(int, at::Add<int>)"},
    {75, "at::native::each<4, at::Add<float>, Array<char*, 3>>"},
    {40, "each<4, Add<float>, Array<char*, 3>>"},
    {30, "each<4, Add<>, Array<>>"},
    {12, "each<4, A..."},
};

START_TEST(a_long_name_loses_its_least_useful_parts_first)
{
    char *name = memory_format("%s", fits[0].fitted);
    terminal_fit(name, fits[_i].width, true);
    ck_assert_str_eq(name, fits[_i].fitted);
    free(name);
}

static const struct {
    int64_t value;
    CellKind kind;
    const char *text;
} amounts[] = {
    {999, CELL_TIME, "999 ns"},        {999600, CELL_TIME, "1.00 ms"},
    {12345678, CELL_TIME, "12.3 ms"},  {-1234567, CELL_COUNT, "-1,234,567"},
    {3 << 29, CELL_BYTES, "1.50 GiB"}, {24100000000, CELL_BYTE_RATE, "24.1 GB/s"},
};

START_TEST(amounts_have_three_digits_and_a_unit)
{
    char text[AMOUNT_BYTES];
    ck_assert_str_eq(amount_text(text, amounts[_i].kind, (Cell){.integer = amounts[_i].value}, UNIT_AUTO),
                     amounts[_i].text);
}

SUITE(text)
{
    tcase_add_loop_test(tests, the_only_wildcards_are_star_and_question_mark, 0, COUNT_OF(patterns));
    tcase_add_test(tests, control_characters_and_invalid_bytes_are_escaped);
    tcase_add_loop_test(tests, a_long_name_loses_its_least_useful_parts_first, 0, COUNT_OF(fits));
    tcase_add_loop_test(tests, amounts_have_three_digits_and_a_unit, 0, COUNT_OF(amounts));
}
