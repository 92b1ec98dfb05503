/* One rank's findings, as the rows of the internal view `candidates`. */
#pragma once

#include "analysis/findings/costs.h"
#include "analysis/findings/kinds.h"
#include "analysis/tally.h"

typedef struct {
    Tally *tally;
    const Graph *graph;
    Window window;
    Costs costs;
} Inquiry;

/* The saving is that within the window, or UNKNOWN. */
__attribute__((format(printf, 4, 5))) void suspect(Inquiry *inquiry, FindingKind kind, int64_t saving_ns,
                                                   const char *evidence, ...);

static inline bool is_worth_saying(const Inquiry *inquiry, int64_t saving_ns)
{
    return saving_ns > 0 && saving_ns >= window_length(&inquiry->window) / LEAST_SAVING_DIVISOR;
}

/* Outlier steps, memory that grows, and times that cannot be right. */
void suspect_oddities(Inquiry *inquiry);
