#include "import/chrome/collectives.h"

#include "base/text.h"

#include <stdlib.h>

static int64_t element_bytes(const char *type)
{
    static const struct {
        const char *prefix;
        int bytes;
    } TYPES[] = {{"Float8", 1},       {"Float4", 1},        {"Float", 4},  {"Half", 2},
                 {"BFloat16", 2},     {"Double", 8},        {"Long", 8},   {"Int", 4},
                 {"Short", 2},        {"Byte", 1},          {"Char", 1},   {"Bool", 1},
                 {"UInt16", 2},       {"UInt32", 4},        {"UInt64", 8}, {"ComplexHalf", 4},
                 {"ComplexFloat", 8}, {"ComplexDouble", 16}};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (strncmp(type, TYPES[i].prefix, strlen(TYPES[i].prefix)) == 0)
            return TYPES[i].bytes;
    return 0;
}

/* The bytes are the size of this rank's input. For an all-gather, that is the size before gathering. */
uint32_t arguments_collective_detail(Builder *builder, const JsonEvent *event, NameId shape)
{
    HostDetail detail = host_detail_empty();
    Word group = builder_word(builder, event, FIELD_GROUP);
    detail.shape = shape;
    detail.communicator = names_intern(&builder->trace->names, group.text, group.length);
    detail.group_size = small_or_unknown(json_get(event, FIELD_GROUP_SIZE, -1));
    int64_t elements = json_get(event, FIELD_ELEMENTS_IN, -1);
    int64_t bytes_per_element = element_bytes(builder_word(builder, event, FIELD_ELEMENT_TYPE).text);
    if (elements >= 0 && bytes_per_element > 0 && elements <= INT64_MAX / bytes_per_element)
        detail.bytes = elements * bytes_per_element;
    return trace_add_detail(builder->trace, &detail);
}

/* Reads the ranks in "nccl:send 0->1" and "nccl:recv 1<-0". They are ranks in the group. */
static bool read_ends(const char *name, HostDetail *detail)
{
    const char *blank = strchr(name, ' ');
    if (!blank || !json_is_digit(blank[1]))
        return false;
    char *arrow;
    int64_t own = strtoll(blank, &arrow, 10);
    if ((!text_starts_with(arrow, "->") && !text_starts_with(arrow, "<-")) || !json_is_digit(arrow[2]))
        return false;
    detail->group_rank = small_or_unknown(own);
    detail->peer = small_or_unknown(strtoll(arrow + 2, NULL, 10));
    return true;
}

void collectives_describe(Builder *builder, const JsonEvent *event, HostEvent *added)
{
    Trace *trace = builder->trace;
    if (json_has(event, FIELD_COLLECTIVE))
        return;
    HostDetail detail = added->detail == NONE ? host_detail_empty() : trace->details.items[added->detail];
    if (read_ends(names_text(&trace->names, added->name), &detail))
        added->detail = trace_shared_detail(trace, &detail);
}
