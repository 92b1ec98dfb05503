#include "analysis/framework/operands.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

Amount integers_product(const Integers *integers, int first, int end)
{
    Amount product = 1;
    for (int i = first < 0 ? 0 : first; i < end && i < integers->count; i++)
        product *= integers->items[i];
    return product;
}

static void pass_separators(const char **at)
{
    while (**at == ',' || isspace((unsigned char)**at))
        ++*at;
}

static bool take(const char **at, const char *word)
{
    pass_separators(at);
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

/* No size, stride or flag is negative. */
static bool take_integer(const char **at, Integers *integers)
{
    int64_t value = take(at, "True");
    if (!value && !take(at, "False")) {
        if (!isdigit((unsigned char)**at))
            return false;
        char *end;
        value = strtoll(*at, &end, 10);
        *at = end;
    }
    if (integers->count == MOST_DIMENSIONS)
        return false;
    integers->items[integers->count++] = value;
    return true;
}

/* Up to the closing bracket, and past it. */
static bool take_integers(const char **at, Integers *integers)
{
    while (!take(at, "]"))
        if (!take_integer(at, integers))
            return false;
    return true;
}

static bool take_shape(const char **at, Operand *operand)
{
    while (take(at, "[")) {
        Integers shape = {0};
        if (!take_integers(at, &shape))
            return false;
        Amount elements = integers_product(&shape, 0, shape.count);
        operand->is_list = true;
        operand->elements += elements;
        operand->matrix_elements += shape.count == 2 ? elements : 0;
    }
    if (!take_integers(at, &operand->shape))
        return false;
    if (!operand->is_list)
        operand->elements = integers_product(&operand->shape, 0, operand->shape.count);
    return true;
}

static void read_values(Operands *operands, const char *at)
{
    for (int i = 0; i < MOST_OPERANDS && (at = strchr(at, '"')); i++) {
        const char *end = strchr(++at, '"');
        if (!end)
            return;
        Operand *operand = &operands->of[i];
        bool is_read =
            take(&at, "[") ? take_integers(&at, &operand->value) : take_integer(&at, &operand->value);
        operand->has_value = is_read && at == end;
        at = end + 1;
    }
}

bool operands_read(Operands *operands, const char *shapes, const char *values)
{
    memset(operands, 0, sizeof *operands);
    if (!take(&shapes, "["))
        return false;
    while (operands->count < MOST_OPERANDS && !take(&shapes, "]"))
        if (!take(&shapes, "[") || !take_shape(&shapes, &operands->of[operands->count++]))
            return false;
    read_values(operands, values);
    return operands->count > 0;
}
