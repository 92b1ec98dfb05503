/* What `doctor` finds: whether each thing that a recording needs is in order, and how to mend it if not. */
#pragma once

#include "base/memory.h"

typedef enum {
    CHECK_OK,
    CHECK_WARNING, /* recording works, with less */
    CHECK_FAILED
} CheckVerdict;

typedef struct {
    CheckVerdict verdict;
    const char *subject;
    char *finding;
    const char *remedy; /* or NULL */
} Check;

typedef ARRAY(Check) Checks;

/* For recording into `folder`, which need not exist. `program` is a path, or NULL. */
Checks checks_run(const char *folder, const char *program);
void checks_free(Checks *checks);
