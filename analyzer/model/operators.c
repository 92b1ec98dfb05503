#include "model/operators.h"

FormulaChoice *model_operator_formulas(const Model *model)
{
    size_t count = names_limit(&model->trace->names);
    FormulaChoice *formulas = memory_zeroed(count, sizeof *formulas);
    for (NameId name = 0; name < count; name++)
        if (model->name_types[name] & 1U << EVENT_OPERATOR)
            formulas[name] = formula_choice_of(model_name(model, name));
    return formulas;
}

bool model_operands(const Model *model, const HostEvent *event, Operands *operands)
{
    if (event->detail == NONE)
        return false;
    const HostDetail *detail = &model->trace->details.items[event->detail];
    return operands_parse(operands, model_name(model, detail->shape), model_name(model, detail->values));
}

static bool name_ends_with(const Names *names, NameId name, NameId suffix)
{
    size_t length = names_length(names, name), suffix_length = names_length(names, suffix);
    return length > suffix_length &&
           strcmp(names_text(names, name) + length - suffix_length, names_text(names, suffix)) == 0;
}

NameId *model_wrapped_nodes(const Model *model)
{
    const Trace *trace = model->trace;
    NameId *nodes = memory_zeroed(names_limit(&trace->names), sizeof *nodes);
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (event->type != EVENT_OPERATOR || node->parent == NONE)
            continue;
        const HostEvent *range = &trace->host.items[node->parent];
        if (range->type == EVENT_BACKWARD && nodes[range->name] == NO_NAME &&
            name_ends_with(&trace->names, range->name, event->name))
            nodes[range->name] = event->name;
    }
    return nodes;
}
