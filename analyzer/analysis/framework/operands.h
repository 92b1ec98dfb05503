/* An operator's inputs, read from the texts that a trace has of their shapes and values. It needs only the C
 * library, since the Python package links it too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Holds each 64-bit count exactly, and a product that is too large for one without overflowing. */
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
    Integers shape;         /* empty for a scalar, a list, and what is no tensor */
    Amount elements;        /* of a list, those of all its tensors */
    Amount matrix_elements; /* of those of a list's tensors that have two dimensions */
    bool is_list;
    bool has_value;
    Integers value; /* an integer, a flag, or a list of them */
} Operand;

/* Those past the last have no shape and no value. */
typedef struct {
    int count;
    Operand of[MOST_OPERANDS];
} Operands;

/* Shapes are spelled [[2, 3], []], and values ["", "[1, 1]", "False"] or not at all. False if the shapes are
 * missing or malformed. */
bool operands_read(Operands *operands, const char *shapes, const char *values);

/* The product of the items from `first` up to, and without, `end`. */
Amount integers_product(const Integers *integers, int first, int end);
