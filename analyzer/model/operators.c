#include "model/operators.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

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

int64_t trace_rows_of_product(const Trace *trace, const HostEvent *event)
{
    Operands operands;
    if (!operands_parse(&operands, names_text(&trace->names, trace_detail_of(trace, event).shape), ""))
        return 0;
    for (const Operand *operand = operands.of; operand < operands.of + operands.count; operand++) {
        Amount rows = integers_product(&operand->shape, 0, operand->shape.count - 1);
        if (operand->shape.count >= 2)
            return rows < INT32_MAX ? (int64_t)rows : 0;
    }
    return 0;
}

/* With a stride of 0, or with windows that overlap, one stored element stands for several. */
static Amount stored_elements(const Operand *operand)
{
    if (operand->is_list || operand->strides.count != operand->shape.count || operand->elements == 0)
        return operand->elements;
    Amount distinct = 1, span = 1;
    for (int i = 0; i < operand->shape.count; i++) {
        distinct *= operand->strides.items[i] == 0 ? 1 : operand->shape.items[i];
        span += (Amount)(operand->shape.items[i] - 1) * operand->strides.items[i];
    }
    return distinct < span ? distinct : span;
}

void model_add_layouts(const Model *model, const HostEvent *event, ElementType type_of_lists,
                       Operands *operands)
{
    const HostDetail *detail = &model->trace->details.items[event->detail];
    Operands strides;
    bool has_strides = operands_parse(&strides, model_name(model, detail->strides), "");
    const char *quote = strchr(model_name(model, detail->types), '"');
    for (int i = 0; i < operands->count; i++) {
        Operand *operand = &operands->of[i];
        operand->type = quote ? element_type_at(quote + 1) : ELEMENT_UNKNOWN;
        if (operand->is_list && operand->type == ELEMENT_UNKNOWN)
            operand->type = type_of_lists;
        if (has_strides)
            operand->strides = strides.of[i].shape;
        operand->stored_elements = stored_elements(operand);
        quote = quote ? strchr(quote + 1, '"') : NULL;
        quote = quote ? strchr(quote + 1, '"') : NULL;
    }
}

char *operators_for_people(const char *names)
{
    enum {
        MOST_LISTED = 8
    };
    if (!strstr(names, ", ") || strpbrk(names, "<("))
        return memory_format("%s", names);
    char *copy = memory_format("%s", names), *list = NULL, *rest;
    const char *name = strtok_r(copy, ", ", &rest);
    for (int listed = 0; name && listed < MOST_LISTED; listed++, name = strtok_r(NULL, ", ", &rest))
        text_append(&list, ", ", name + (text_starts_with(name, "aten::") ? strlen("aten::") : 0));
    if (name)
        text_append(&list, " ", "and more");
    free(copy);
    return list;
}

/* The whole text is a list of shapes, so only what lies in the innermost brackets matters. */
char *shapes_for_people(const char *shapes)
{
    char *text = memory_new(strlen(shapes) + 1, 1), *out = text;
    for (const char *at = shapes; *at; at++) {
        bool starts_shape = at[0] == '[' && isdigit((unsigned char)at[1]);
        if (starts_shape && out > text)
            *out++ = ' ';
        else if (at[0] == ',' && at > shapes && isdigit((unsigned char)at[-1]))
            *out++ = 'x';
        else if (isdigit((unsigned char)*at))
            *out++ = *at;
    }
    *out = '\0';
    return text;
}

static bool name_ends_with(const Names *names, NameId name, NameId suffix)
{
    return text_has_suffix(names_text(names, name), names_length(names, name), names_text(names, suffix));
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
