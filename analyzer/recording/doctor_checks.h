/* The checks of `doctor`. Each says whether something that a recording needs works, and how to fix it if not.
 */
#pragma once

#include "base/memory.h"

typedef enum {
    DOCTOR_OK,
    DOCTOR_WARNING, /* recording works, but something will be missing or wrong */
    DOCTOR_FAILED
} DoctorVerdict;

typedef struct {
    DoctorVerdict verdict;
    const char *subject;
    char *finding;
    const char *fix; /* NULL if there is nothing to advise */
} DoctorCheck;

typedef ARRAY(DoctorCheck) DoctorChecks;

/* Checks a recording into `folder`, which need not exist. `program` is the path of a program to check too, or
 * NULL. */
DoctorChecks doctor_checks_run(const char *folder, const char *program);
void doctor_checks_free(DoctorChecks *checks);
