/* The rules of --what-if: which work takes how many times as long. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/value.h"

typedef struct {
    char *pattern;
    double factor;
    bool on_host, on_device;
    int64_t rank; /* or UNKNOWN, for every rank */
} Scaling;

/* Of the rules that match an event, the last holds. */
typedef ARRAY(Scaling) Scalings;

enum {
    MOST_SCALINGS = 100
};

/* Adds "[rankN:][host:|device:]PATTERN=FACTOR". */
bool scalings_parse(Scalings *scalings, const char *text, Error *error);
void scalings_free(Scalings *scalings);
