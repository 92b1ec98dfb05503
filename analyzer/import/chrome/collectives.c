#include "import/chrome/collectives.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/collective.h"
#include "model/element_types.h"
#include "model/operator_inputs.h"

#include <stdlib.h>

static int64_t bytes_of(Amount elements, const char *type)
{
    int64_t bytes_per_element = element_type_bytes[element_type_at(type)];
    bool is_usable = elements >= 0 && bytes_per_element > 0 && elements * bytes_per_element < TIME_LIMIT_NS;
    return is_usable ? (int64_t)elements * bytes_per_element : UNKNOWN;
}

static NameId name_of(Builder *builder, const JsonEvent *event, Field field)
{
    Word word = builder_word(builder, event, field);
    return names_intern(&builder->trace->names, word.text, word.length);
}

/* "Comms Id" is a hash of the group and of "Seq", so it also tells groups apart. It is cut to 52 bits, which
 * any reader of an export's JSON keeps exactly. */
static int64_t collective_id(Builder *builder, const JsonEvent *event)
{
    Word id = builder_word(builder, event, FIELD_COLLECTIVE_ID);
    if (id.length > 0 && strcmp(id.text, "0") != 0)
        return (int64_t)(hash_bytes(id.text, id.length) >> 12);
    int64_t sequence = json_get(event, FIELD_COLLECTIVE_SEQUENCE, -1);
    return sequence >= 0 ? sequence : UNKNOWN;
}

/* The bytes are the size of this rank's input. For an all-gather, that is the size before gathering. The peer
 * is a rank of the job. "Rank" is not read, because for a send or a receive PyTorch puts the peer there. */
uint32_t arguments_collective_detail(Builder *builder, const JsonEvent *event, NameId shape)
{
    HostDetail detail = host_detail_empty();
    detail.shape = shape;
    detail.collective = name_of(builder, event, FIELD_COLLECTIVE);
    detail.collective_id = collective_id(builder, event);
    detail.communicator = name_of(builder, event, FIELD_GROUP);
    if (strpbrk(builder_word(builder, event, FIELD_GROUP_RANKS).text, "0123456789"))
        detail.members = name_of(builder, event, FIELD_GROUP_RANKS);
    detail.group_size = small_or_unknown(json_get(event, FIELD_GROUP_SIZE, -1));
    bool receives = operation_of(builder_word(builder, event, FIELD_COLLECTIVE).text) == OPERATION_RECV;
    detail.peer =
        small_or_unknown(json_get(event, receives ? FIELD_SOURCE_RANK : FIELD_DESTINATION_RANK, -1));
    detail.bytes = bytes_of(json_get(event, FIELD_ELEMENTS_IN, -1),
                            builder_word(builder, event, FIELD_ELEMENT_TYPE).text);
    return trace_add_detail(builder->trace, &detail);
}

/* Steps to the next string of a list such as ["Scalar", "float"]. Returns false at the list's end. */
static bool next_string(const char **at, Word *string)
{
    const char *begin = strchr(*at, '"'), *end = begin ? strchr(begin + 1, '"') : NULL;
    if (!end)
        return false;
    *string = (Word){begin + 1, end - begin - 1};
    *at = end + 1;
    return true;
}

/* An engine's own operator, such as vllm::all_reduce(tensor, group_name), takes its input as its first
 * tensor, and the name of its group as a string. */
static void read_inputs(Builder *builder, const JsonEvent *event, HostDetail *detail)
{
    Names *names = &builder->trace->names;
    Operands operands;
    if (!operands_parse(&operands, names_text(names, detail->shape), ""))
        return;
    const char *types = builder_word(builder, event, FIELD_INPUT_TYPES).text;
    const char *values = builder_word(builder, event, FIELD_VALUES).text;
    Word type, value;
    for (int i = 0; i < operands.count && next_string(&types, &type); i++) {
        if (detail->bytes == UNKNOWN && operands.of[i].shape.count > 0)
            detail->bytes = bytes_of(operands.of[i].elements, type.text);
        bool is_string = type.length == 0 || strncasecmp(type.text, "str", strlen("str")) == 0;
        if (next_string(&values, &value) && is_string && value.length > 0 &&
            !text_starts_with(value.text, "None"))
            detail->communicator = names_intern(names, value.text, value.length);
    }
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
    HostDetail detail = trace_detail_of(trace, added);
    const char *name = names_text(&trace->names, added->name);
    /* c10d's operators take their outputs first, and have "record_param_comms" inside them. */
    if (added->type == EVENT_OPERATOR && detail.shape != NO_NAME && !text_starts_with(name, "c10d::"))
        read_inputs(builder, event, &detail);
    else if (!read_ends(name, &detail))
        return;
    added->detail = trace_shared_detail(trace, &detail);
}
