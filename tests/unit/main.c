#include "suites.h"

#include <stdlib.h>

enum {
    TIMEOUT_SECONDS = 120
};

static SRunner *runner;

TCase *suite_register(const char *name)
{
    Suite *suite = suite_create(name);
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    suite_add_tcase(suite, tests);
    if (runner)
        srunner_add_suite(runner, suite);
    else
        runner = srunner_create(suite);
    return tests;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    uint64_t mixed = (*state ^ *state >> 32) * 0x9e3779b97f4a7c15ULL;
    return (uint64_t)((unsigned __int128)mixed * bound >> 64);
}

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    int ran = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed == 0 && ran > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
