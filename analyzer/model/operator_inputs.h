/* The inputs of one call of an operator, parsed from the shapes and values that a trace stores as text. This
 * file needs only the C library, because the Python package links it too. */
#pragma once

#include "model/element_types.h"

#include <stdbool.h>
#include <stdint.h>

/* A count of elements or operations. It holds every 64-bit integer exactly, and a larger product does not
 * overflow it. */
typedef long double Amount;

enum {
    MOST_OPERANDS = 32,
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
    bool has_value;        /* it has a value, and no item of that is negative */
    bool has_signed_value; /* it has a value, such as the dimension -1 */
    Integers value;        /* an integer, a Boolean as 0 or 1, or a list of them */

    /* model_add_layouts() fills these. */
    ElementType type;
    Integers strides;       /* empty if they are not known */
    Amount stored_elements; /* fewer than `elements` if the tensor is broadcast */
} Operand;

/* The sums over the requests of a serving engine's batch; see serving_labels.h. They are 0 if not known. */
typedef struct {
    Amount queries, keys;
    Amount pairs; /* of a query and a key that it attends to */
} ServingBatch;

/* The entries from `count` on are zeroed, so a formula may read an input that the call left out. */
typedef struct {
    int count;
    Operand of[MOST_OPERANDS];
    ServingBatch batch;
} Operands;

/* `shapes` looks like [[2, 3], []]. `values` looks like ["", "[1, 1]", "False"], and may be empty. Returns
 * false if the shapes are missing or malformed. */
bool operands_parse(Operands *operands, const char *shapes, const char *values);

/* Returns the product of the items from index `first` up to, but not including, `end`. */
Amount integers_product(const Integers *integers, int first, int end);
