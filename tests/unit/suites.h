/* How a test file joins the unit test program, and the seeded generator of the property tests. */
#pragma once

#include <check.h>
#include <stdint.h>

/* Makes a suite that the program will run, and returns the case to add its tests to. */
TCase *suite_register(const char *name);

/* SUITE(name) { tcase_add_test(tests, ...); } */
#define SUITE(name)                                                                                          \
    static void add_##name(TCase *tests);                                                                    \
    __attribute__((constructor)) static void register_##name(void)                                           \
    {                                                                                                        \
        add_##name(suite_register(#name));                                                                   \
    }                                                                                                        \
    static void add_##name(TCase *tests)

/* A number from 0 to bound - 1. The same state gives the same numbers on every machine. */
uint64_t random_below(uint64_t *state, uint64_t bound);
