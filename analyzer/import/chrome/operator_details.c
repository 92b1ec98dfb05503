/* Reads what the tables of modules need to know about a Kineto operator: its autograd sequence number, and
 * the values of its inputs. */
#include "import/chrome/builder.h"

/* Only for these operators do the FLOP formulas need more than shapes. Keeping the values of all operators
 * would add a detail for nearly every call. */
static bool needs_values(const char *name)
{
    return strstr(name, "conv") || strstr(name, "pool") || strstr(name, "batch_norm");
}

static void add_values(Builder *builder, const JsonEvent *event, HostEvent *added)
{
    Trace *trace = builder->trace;
    Word values = builder_word(builder, event, FIELD_VALUES);
    HostDetail detail = trace->details.items[added->detail];
    detail.values = names_intern(&trace->names, values.text, values.length);
    uint32_t *shared = id_map_at(&builder->shape_details, detail.shape, detail.values);
    if (*shared == NONE)
        *shared = trace_add_detail(trace, &detail);
    added->detail = *shared;
}

void operator_details_add(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind,
                          HostEvent *added)
{
    Trace *trace = builder->trace;
    if (json_has(event, FIELD_VALUES) && added->detail != NONE && !json_has(event, FIELD_COLLECTIVE) &&
        needs_values(names_text(&trace->names, added->name)))
        add_values(builder, event, added);
    int64_t sequence = json_get(event, FIELD_SEQUENCE, -1);
    if (sequence >= 0 && added->type == EVENT_OPERATOR)
        *array_push(&trace->framework.marks) =
            (AutogradMark){added->start_ns, added->thread, added->name, (uint32_t)sequence,
                           kind->is_backward_node || json_get(event, FIELD_FORWARD_THREAD, 0) > 0};
}
