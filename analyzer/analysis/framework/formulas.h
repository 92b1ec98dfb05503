/* How much arithmetic an operator does. docs/pytorch.md states each formula. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Multiply-accumulates, and all floating-point operations: two for each of those, and the rest. */
typedef struct {
    int64_t macs, flops;
} Work;

/* The texts are those that operands_read() takes. False if the operator has no formula, or the texts lack
 * what its formula needs. */
bool formula_work(const char *name, const char *shapes, const char *values, Work *work);
