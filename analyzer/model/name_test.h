/* Asks a question of names, once for each: events are many and their names few. */
#pragma once

#include "base/names.h"

#include <stdbool.h>
#include <stdlib.h>

typedef struct {
    const Names *names;
    bool (*test)(const char *name);
    uint8_t *answers; /* 0 not yet asked, else 1 + the answer */
} NameTest;

static inline NameTest name_test_new(const Names *names, bool (*test)(const char *name))
{
    return (NameTest){names, test, memory_zeroed(names_limit(names), 1)};
}

static inline bool name_test(NameTest *test, NameId name)
{
    if (test->answers[name] == 0)
        test->answers[name] = 1 + test->test(names_text(test->names, name));
    return test->answers[name] - 1;
}

static inline void name_test_free(NameTest *test)
{
    free(test->answers);
}
