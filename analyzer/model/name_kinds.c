#include "model/name_kinds.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/events.h"

#include <ctype.h>
#include <string.h>

/* `part` must be in lower case and begin with a letter. strcasestr() is not used, because it preprocesses
 * `part` at each call, which takes longer than scanning a short name. */
static const char *find_in_any_case(const char *name, const char *part)
{
    for (const char *at = name; *at; at++)
        if ((*at | ('a' - 'A')) == *part && strncasecmp(at, part, strlen(part)) == 0)
            return at;
    return NULL;
}

static bool has_any(const char *name, const char *const parts[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (find_in_any_case(name, parts[i]))
            return true;
    return false;
}

static bool has_word(const char *name, const char *word)
{
    for (const char *found = name; (found = find_in_any_case(found, word)); found++)
        if ((found == name || !isalpha((unsigned char)found[-1])) &&
            !isalpha((unsigned char)found[strlen(word)]))
            return true;
    return false;
}

static bool is_communication_kernel(const char *name)
{
    static const char *const libraries[] = {"nccl", "rccl", "xccl"};
    return find_in_any_case(name, "ccl") && has_any(name, libraries, COUNT_OF(libraries));
}

static bool is_communication_operator(const char *name)
{
    static const char *const collectives[] = {"allreduce",     "all_reduce",     "allgather", "all_gather",
                                              "reducescatter", "reduce_scatter", "alltoall",  "all_to_all"};
    static const char *const messages[] = {"send", "recv", "isend", "irecv", "receive"};
    /* These also name arithmetic on one device, so they count only in a communication library's namespace. */
    static const char *const ambiguous[] = {"broadcast", "reduce", "gather", "scatter", "barrier"};

    if (has_any(name, collectives, COUNT_OF(collectives)))
        return true;
    /* Paddle's graph_send_recv and send_u_recv pass messages along a graph's edges, on one device. */
    if (strstr(name, "graph_send") || strncmp(name, "send_u", strlen("send_u")) == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        if (has_word(name, messages[i]))
            return true;
    if (strstr(name, "c10d") || strncmp(name, "c_", 2) == 0)
        return has_any(name, ambiguous, COUNT_OF(ambiguous));
    return strcasecmp(name, "broadcast") == 0 || strcasecmp(name, "barrier") == 0;
}

static bool is_copy(const char *name)
{
    static const char *const copies[] = {"memcpy", "memorycopy", "memset"};
    return find_in_any_case(name, "mem") && has_any(name, copies, COUNT_OF(copies));
}

#define OF(type) (1U << EVENT_##type)
#define OF_ANY_EVENT ((1U << EVENT_KERNEL) - 1)
/* A name that no host event has, such as that of a module's class. */
#define OF_NO_EVENT (1U << EVENT_TYPE_COUNT)

typedef enum {
    EQUALS,
    STARTS_WITH,
    CONTAINS
} Match;

/* Every row that matches adds its trait. A row is tried only on the names of the event types that it lists.
 */
static const struct {
    unsigned types;
    Match match;
    const char *text;
    unsigned trait;
} rules[] = {
    {OF_ANY_EVENT, EQUALS, "aten::item", NAME_READS_RESULTS | NAME_ONLY_MOVES_DATA},
    {OF_ANY_EVENT, EQUALS, "aten::_local_scalar_dense", NAME_READS_RESULTS},
    {OF(OPERATOR), EQUALS, "aten::to", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::copy_", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::detach", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::detach_", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::lift_fresh", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::pin_memory", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::resolve_conj", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::resolve_neg", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::empty", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "detach", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "CUDAGraph.replay", NAME_ONLY_MOVES_DATA},
    {OF_ANY_EVENT, STARTS_WITH, "aten::", NAME_ATEN},
    {OF(BACKWARD), CONTAINS, "evaluate_function", NAME_BACKWARD_NODE},
    {OF(FORWARD), EQUALS, "DataParallel.forward", NAME_DATA_PARALLEL},
    {OF_ANY_EVENT, CONTAINS, "AccumulateGrad", NAME_STORES_GRADIENT},
    {OF_ANY_EVENT | OF_NO_EVENT, STARTS_WITH, "Identity", NAME_PASSES_THROUGH},
    {OF_ANY_EVENT | OF_NO_EVENT, STARTS_WITH, "Sequential", NAME_PASSES_THROUGH},
    {OF(COMMUNICATION), STARTS_WITH, "gloo:", NAME_HOST_COLLECTIVE},
    {OF(COMMUNICATION), STARTS_WITH, "mpi:", NAME_HOST_COLLECTIVE},
    {OF(COMMUNICATION), CONTAINS, "GroupEnd", NAME_ENDS_GROUP},
    {OF(COMMUNICATION), EQUALS, "ncclReduceScatter", NAME_COUNTS_OUTPUT},
    {OF(COMMUNICATION), EQUALS, "ncclAlltoAll", NAME_COUNTS_OUTPUT},
    {OF(COMMUNICATION), EQUALS, "ncclAllToAll", NAME_COUNTS_OUTPUT},
};

static bool matches(const char *name, Match match, const char *text)
{
    if (match == CONTAINS)
        return strstr(name, text);
    return name[0] == text[0] && (match == EQUALS ? strcmp(name, text) == 0 : text_starts_with(name, text));
}

NameKind name_kind_of(const char *name, unsigned host_types)
{
    NameKind kind = {.call = host_types & OF(RUNTIME) ? call_kind_of(name) : CALL_OTHER,
                     .operation = OPERATION_OTHER,
                     .category = is_communication_kernel(name) ? KERNEL_COMMUNICATION : KERNEL_OTHER};
    unsigned types = host_types ? host_types : OF_NO_EVENT;
    /* A trace can have millions of names. Unrolled, most rows cost one comparison with a constant. */
#pragma GCC unroll 64
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].types & types && matches(name, rules[i].match, rules[i].text))
            kind.traits |= rules[i].trait;
    if (types & OF(OPERATOR) && is_communication_operator(name))
        kind.traits |= NAME_COLLECTIVE;
    if (types & (OF(RANGE) | OF(INTERNAL) | OF(RUNTIME)) && kind.call != CALL_GRAPH_EDIT && is_copy(name))
        kind.traits |= NAME_COPY;
    if (call_kind_synchronizes(kind.call))
        kind.traits |= NAME_READS_RESULTS;
    return kind;
}
