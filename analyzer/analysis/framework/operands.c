#include "analysis/framework/operands.h"

#include <math.h>

Amount size_from_end(const Operand *operand, int place)
{
    return place <= operand_dimensions(operand) ? operand->shape.items[operand_dimensions(operand) - place]
                                                : 1;
}

Amount product_without_last(const Operand *operand, int left_out)
{
    return integers_product(&operand->shape, 0, operand_dimensions(operand) - left_out);
}

Amount product_of_last(const Operand *operand, int kept)
{
    return integers_product(&operand->shape, operand_dimensions(operand) - kept, operand_dimensions(operand));
}

Amount operand_value(const Operand *operand, int index)
{
    const Integers *value = &operand->value;
    if (!operand->has_value || (index >= value->count && value->count != 1))
        return NAN;
    return value->items[value->count == 1 ? 0 : index];
}

Amount broadcast_elements(const Operand in[], int count, int left_out)
{
    Amount product = 1;
    for (int place = left_out + 1; place <= MOST_DIMENSIONS; place++) {
        Amount size = 1;
        for (int i = 0; i < count && size == 1; i++)
            size = size_from_end(&in[i], place);
        product *= size;
    }
    return product;
}
