#include "pipeline/formula_library.h"

#include <stddef.h>

bool formula_work(const char *name, const char *shapes, const char *values, Work *work)
{
    FormulaChoice formula = formula_choice_of(name);
    Operands operands;
    bool has_operands = formula_needs_operands(formula) && operands_parse(&operands, shapes, values);
    return formula_apply(formula, has_operands ? &operands : NULL, work);
}
