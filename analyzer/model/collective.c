#include "model/collective.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_NAME_READ = 80
};

/* A stem that holds another comes before it. */
static const struct {
    const char *stem, *name, *noun;
} operations[] = {
    [OPERATION_ALL_REDUCE] = {"allreduce", "all_reduce", "all-reduce"},
    [OPERATION_ALL_GATHER] = {"allgather", "all_gather", "all-gather"},
    [OPERATION_REDUCE_SCATTER] = {"reducescatter", "reduce_scatter", "reduce-scatter"},
    [OPERATION_ALL_TO_ALL] = {"alltoall", "all_to_all", "all-to-all"},
    [OPERATION_BARRIER] = {"barrier", "barrier", "barrier"},
    [OPERATION_BROADCAST] = {"cast", "broadcast", "broadcast"},
    [OPERATION_REDUCE] = {"reduce", "reduce", "reduce"},
    [OPERATION_GATHER] = {"gather", "gather", "gather"},
    [OPERATION_SCATTER] = {"scatter", "scatter", "scatter"},
    [OPERATION_SEND_RECV] = {"sendrecv", "send_recv", "collective"},
    [OPERATION_SEND] = {"send", "send", "send"},
    [OPERATION_RECV] = {"recv", "recv", "receive"},
    [OPERATION_OTHER] = {"", "other", "collective"},
};

Operation operation_of(const char *name)
{
    char letters[LONGEST_NAME_READ + 1];
    size_t length = 0;
    for (; *name && *name != '(' && length < LONGEST_NAME_READ; name++)
        if (isalpha((unsigned char)*name))
            letters[length++] = tolower((unsigned char)*name);
    letters[length] = '\0';
    Operation operation = 0;
    while (operation < OPERATION_OTHER && !strstr(letters, operations[operation].stem))
        operation++;
    return operation;
}

const char *operation_name(Operation operation)
{
    return operations[operation].name;
}

const char *operation_noun(Operation operation)
{
    return operations[operation].noun;
}

double operation_bus_factor(Operation operation, double group_size)
{
    switch (operation) {
    case OPERATION_ALL_REDUCE:
        return 2 * (group_size - 1) / group_size;
    case OPERATION_ALL_GATHER:
    case OPERATION_GATHER:
        return group_size - 1;
    case OPERATION_REDUCE_SCATTER:
    case OPERATION_ALL_TO_ALL:
        return (group_size - 1) / group_size;
    default:
        return 1;
    }
}
