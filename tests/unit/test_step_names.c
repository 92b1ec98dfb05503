/* Tests which range names are steps and phases, and how a step's number is parsed from its name. */
#include "suites.h"

#include "model/phase_names.h"

static const struct {
    const char *name;
    int64_t number;
} numbers[] = {
    {"ProfilerStep#12", 12}, {"step [7] ", 7},  {"epoch 2 step 007", 7},
    {"step 3 é", 3},         {"step", UNKNOWN}, {"3rd step", UNKNOWN},
    {"step -4", 4},          {"", UNKNOWN},     {"step 1234567890123456789", UNKNOWN},
};

START_TEST(a_steps_number_is_the_one_that_its_name_ends_in)
{
    ck_assert_int_eq(step_number_in(numbers[_i].name), numbers[_i].number);
}

static const struct {
    const char *name;
    EventType type;
} types[] = {
    {"Step", EVENT_STEP},
    {"train_step 12", EVENT_STEP},
    {"[Iteration #3]", EVENT_STEP},
    {"Optimizer.step", EVENT_OPTIMIZATION},
    {"data-loader", EVENT_DATALOADER},
    {"FWD", EVENT_FORWARD},
    {"backward pass 2", EVENT_BACKWARD},
    {"steps", EVENT_RANGE},
    {"ste", EVENT_RANGE},
    {"1 step", EVENT_RANGE},
    {"step é", EVENT_RANGE},
    {"12", EVENT_RANGE},
};

START_TEST(letter_case_punctuation_and_a_final_number_do_not_matter)
{
    ck_assert_int_eq(phase_of_common_name(types[_i].name), types[_i].type);
}

SUITE(step_names)
{
    tcase_add_loop_test(tests, a_steps_number_is_the_one_that_its_name_ends_in, 0, COUNT_OF(numbers));
    tcase_add_loop_test(tests, letter_case_punctuation_and_a_final_number_do_not_matter, 0, COUNT_OF(types));
}
