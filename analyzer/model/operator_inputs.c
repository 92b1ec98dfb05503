#include "model/operator_inputs.h"

#include "base/text.h"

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

static void skip_separators(const char **at)
{
    while (**at == ',' || isspace((unsigned char)**at))
        ++*at;
}

static bool skip_token(const char **at, const char *word)
{
    skip_separators(at);
    return text_skip(at, word);
}

static bool has_negative(const Integers *integers)
{
    for (int i = 0; i < integers->count; i++)
        if (integers->items[i] < 0)
            return true;
    return false;
}

static bool parse_integer(const char **at, Integers *integers)
{
    int64_t value = skip_token(at, "True");
    if (!value && !skip_token(at, "False")) {
        if (!isdigit((unsigned char)(*at)[**at == '-']))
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

/* Parses integers up to the closing bracket, and skips the bracket. */
static bool parse_integers(const char **at, Integers *integers)
{
    while (!skip_token(at, "]"))
        if (!parse_integer(at, integers))
            return false;
    return true;
}

static bool parse_shape(const char **at, Operand *operand)
{
    while (skip_token(at, "[")) {
        Integers shape = {0};
        if (!parse_integers(at, &shape) || has_negative(&shape))
            return false;
        Amount elements = integers_product(&shape, 0, shape.count);
        operand->is_list = true;
        operand->elements += elements;
        operand->matrix_elements += shape.count == 2 ? elements : 0;
    }
    if (!parse_integers(at, &operand->shape) || has_negative(&operand->shape))
        return false;
    if (!operand->is_list)
        operand->elements = integers_product(&operand->shape, 0, operand->shape.count);
    return true;
}

static void parse_values(Operands *operands, const char *at)
{
    for (int i = 0; i < MOST_OPERANDS && (at = strchr(at, '"')); i++) {
        const char *end = strchr(++at, '"');
        if (!end)
            return;
        Operand *operand = &operands->of[i];
        bool is_parsed =
            skip_token(&at, "[") ? parse_integers(&at, &operand->value) : parse_integer(&at, &operand->value);
        operand->has_signed_value = is_parsed && at == end;
        operand->has_value = operand->has_signed_value && !has_negative(&operand->value);
        at = end + 1;
    }
}

bool operands_parse(Operands *operands, const char *shapes, const char *values)
{
    memset(operands, 0, sizeof *operands);
    if (!skip_token(&shapes, "["))
        return false;
    while (operands->count < MOST_OPERANDS && !skip_token(&shapes, "]"))
        if (!skip_token(&shapes, "[") || !parse_shape(&shapes, &operands->of[operands->count++]))
            return false;
    parse_values(operands, values);
    return operands->count > 0;
}
