/* The rules of --what-if. Each multiplies the duration of some work by a factor: "gemm=0.5" halves it. */
#pragma once

#include "base/error.h"
#include "model/model.h"

typedef struct {
    char *pattern;
    EventType phase; /* the phase that the pattern names, such as "forward"; otherwise NO_PHASE */
    double factor;
    bool on_host, on_device;
    int64_t rank; /* UNKNOWN means every rank */
} Scaling;

/* If several rules match an event, the last one applies. */
typedef ARRAY(Scaling) Scalings;

enum {
    MOST_SCALINGS = 100
};

/* Parses "[rankN:][host:|device:]PATTERN=FACTOR" and appends the rule. */
bool scalings_parse(Scalings *scalings, const char *text, Error *error);
void scalings_free(Scalings *scalings);
