/* Registers a test file's suite with the unit test program, and provides seeded random numbers for the
 * property tests. */
#pragma once

#include <check.h>
#include <stdint.h>

/* Makes a suite that the program will run, and returns the case to add its tests to. */
TCase *suite_register(const char *name);

/* Defines a suite. Usage: SUITE(name) { tcase_add_test(tests, ...); } */
#define SUITE(name)                                                                                          \
    static void add_##name(TCase *tests);                                                                    \
    __attribute__((constructor)) static void register_##name(void)                                           \
    {                                                                                                        \
        add_##name(suite_register(#name));                                                                   \
    }                                                                                                        \
    static void add_##name(TCase *tests)

/* Returns a random number from 0 to bound - 1. The same state gives the same numbers on every machine. */
uint64_t random_below(uint64_t *state, uint64_t bound);
