#include "model/meanings.h"

#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

/* `part` is in lower case and begins with a letter. The C library's search prepares its needle at each call,
 * which costs more than a name takes to read. */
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

bool name_is_communication_kernel(const char *name)
{
    static const char *const libraries[] = {"nccl", "rccl", "xccl"};
    return find_in_any_case(name, "ccl") && has_any(name, libraries, COUNT_OF(libraries));
}

bool name_is_communication_operator(const char *name)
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

bool name_is_copy(const char *name)
{
    static const char *const copies[] = {"memcpy", "memorycopy", "memset"};
    return find_in_any_case(name, "mem") && has_any(name, copies, COUNT_OF(copies));
}

bool name_is_launch(const char *name)
{
    return strstr(name, "Launch") && !strstr(name, "HostFunc");
}

bool name_is_graph_launch(const char *name)
{
    return strstr(name, "GraphLaunch");
}

bool name_is_synchronization(const char *name)
{
    return strstr(name, "Synchronize");
}

bool name_is_polling_call(const char *name)
{
    return strstr(name, "Query") || strstr(name, "GetAsyncError");
}

bool name_is_blocking_call(const char *name)
{
    /* An asynchronous copy blocks too when the host's memory is pageable, and its name does not tell. */
    return name_is_synchronization(name) || name_is_polling_call(name) || strstr(name, "Memcpy") ||
           (strstr(name, "Free") && !strstr(name, "Async"));
}

const char *name_of_function(const char *name, size_t *length)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = name;
    const char *end = name;
    while (*end && *end != '<') {
        if (strncmp(end, anonymous, strlen(anonymous)) == 0)
            end += strlen(anonymous) - 1;
        else if (*end == '(')
            break;
        else if (*end == ' ' || *end == ':')
            start = end + 1;
        end++;
    }
    *length = end - start;
    return start;
}

static bool is_any(const char *name, const char *const names[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool name_reads_results(const char *name)
{
    static const char *const operators[] = {"aten::item", "aten::_local_scalar_dense"};
    return (text_starts_with(name, "cu") && name_is_synchronization(name)) ||
           is_any(name, operators, COUNT_OF(operators));
}

bool name_may_compute(const char *name)
{
    static const char *const others[] = {
        "aten::to",          "aten::copy_",      "aten::detach",     "aten::detach_",
        "aten::item",        "aten::lift_fresh", "aten::pin_memory", "aten::resolve_conj",
        "aten::resolve_neg", "aten::empty",      "detach",           "CUDAGraph.replay"};
    return !is_any(name, others, COUNT_OF(others));
}
