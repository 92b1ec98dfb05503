/* The sizes and values of an operator's inputs, as the FLOP formulas read them. The examples are for a tensor
 * of shape [8, 3, 32, 16]. */
#pragma once

#include "model/operator_inputs.h"

static inline int operand_dimensions(const Operand *operand)
{
    return operand->shape.count;
}

/* Place 1 gives 16 and place 4 gives 8. A greater place gives 1, as in broadcasting. */
Amount size_from_end(const Operand *operand, int place);

/* The product of all sizes but the last `left_out`: 8 * 3 for 2. */
Amount product_without_last(const Operand *operand, int left_out);

/* The product of the last `kept` sizes: 32 * 16 for 2. */
Amount product_of_last(const Operand *operand, int kept);

/* One item of a value such as a stride, or NAN if it is not known. A single number applies to every index. */
Amount operand_value(const Operand *operand, int index);

/* The number of elements when the first `count` operands are broadcast together, without their last
 * `left_out` dimensions. */
Amount broadcast_elements(const Operand in[], int count, int left_out);
