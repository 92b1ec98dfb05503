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

/* The autograd engine opens a range around each backward node, and the range's name ends with the node's:
 * "autograd::engine::evaluate_function: MmBackward0" wraps "MmBackward0". Returns an array indexed by NameId
 * that maps the name of such a range to its node's name, and other names to NO_NAME. The caller frees it. */
NameId *model_wrapped_nodes(const Model *model);
