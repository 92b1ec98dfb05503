/* Finds a loop of Python that works on tensors one element or one row at a time. It shows as one stack that
 * calls 500 or more operators of under 50 us in each step. A large model calls as many, but from as many
 * different stacks, or once in each layer. A trace without stacks or GPU work is judged by the operators'
 * names instead, and needs twice as many calls. */
#pragma once

#include "analysis/findings/window.h"

/* It is zeroed if there is no such loop. */
typedef struct {
    int64_t operators;
    int64_t time_ns;    /* on the host, with the Python between the operators, and their backward pass */
    int64_t device_ns;  /* of the work that they launch */
    NameId name;        /* of its most frequent operator */
    uint32_t call_site; /* or NONE */
} TinyLoop;

/* The time in `stalls` does not count, except for the collections that the loop's own objects start. */
TinyLoop tiny_loop_find(const Graph *graph, const Window *window, uint32_t team, const RangeSet *stalls);
