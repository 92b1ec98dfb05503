/* What operators' names and inputs mean. Only a few views need this, so model_build() does not compute it;
 * those views ask for it here. */
#pragma once

#include "model/formula_choice.h"
#include "model/model.h"
#include "model/operator_inputs.h"

/* Returns each operator's FLOP formula, in an array indexed by NameId. The caller frees it. */
FormulaChoice *model_operator_formulas(const Model *model);

/* Returns false if the trace does not have the event's input shapes. */
bool model_operands(const Model *model, const HostEvent *event, Operands *operands);

/* The rows of a product's first matrix, with those of a batch together. It is 0 if the shapes are not known.
 */
int64_t trace_rows_of_product(const Trace *trace, const HostEvent *event);

/* Adds the types and strides of the inputs, once model_operands() has read their shapes. torch.profiler does
 * not state the type of a list of tensors, which then gets `type_of_lists`. */
void model_add_layouts(const Model *model, const HostEvent *event, ElementType type_of_lists,
                       Operands *operands);

/* Turns the list "aten::silu, aten::mul" into "silu, mul". A long list is cut short, and a single name stays
 * as it is. The caller frees the result. */
char *operators_for_people(const char *names);

/* Turns "[[8, 64], [64], []]" into "8x64 64". The caller frees the result. */
char *shapes_for_people(const char *shapes);

/* The autograd engine opens a range around each backward node, and the range's name ends with the node's:
 * "autograd::engine::evaluate_function: MmBackward0" wraps "MmBackward0". Returns an array indexed by NameId
 * that maps the name of such a range to its node's name, and other names to NO_NAME. The caller frees it. */
NameId *model_wrapped_nodes(const Model *model);
