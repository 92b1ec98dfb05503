/* The inputs of one call of an operator, parsed from the shapes and values that a trace stores as text. This
 * file needs only the C library, because the Python package links it too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A count of elements or operations. It holds every 64-bit integer exactly, and a larger product does not
 * overflow it. */
typedef long double Amount;

enum {
    MOST_OPERANDS = 16,
    MOST_DIMENSIONS = 12
};

typedef struct {
    int count;
    int64_t items[MOST_DIMENSIONS];
} Integers;

typedef struct {
    Integers shape;         /* empty for a scalar, a list of tensors, or an input that is not a tensor */
    Amount elements;        /* for a list, the sum over all its tensors */
    Amount matrix_elements; /* for a list, the sum over its two-dimensional tensors */
    bool is_list;
    bool has_value;
    Integers value; /* an integer, a Boolean as 0 or 1, or a list of them */
} Operand;

/* The entries from `count` on are zeroed, so a formula may read an input that the call left out. */
typedef struct {
    int count;
    Operand of[MOST_OPERANDS];
} Operands;

/* `shapes` looks like [[2, 3], []]. `values` looks like ["", "[1, 1]", "False"], and may be empty. Returns
 * false if the shapes are missing or malformed. */
bool operands_parse(Operands *operands, const char *shapes, const char *values);

/* Returns the product of the items from index `first` up to, but not including, `end`. */
Amount integers_product(const Integers *integers, int first, int end);
