#include "model/collective.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_NAME_READ = 80
};

const char *const operation_names[OPERATION_OTHER + 1] = {
    [OPERATION_ALL_REDUCE] = "all_reduce",
    [OPERATION_ALL_GATHER] = "all_gather",
    [OPERATION_REDUCE_SCATTER] = "reduce_scatter",
    [OPERATION_ALL_TO_ALL] = "all_to_all",
    [OPERATION_BARRIER] = "barrier",
    [OPERATION_BROADCAST] = "broadcast",
    [OPERATION_REDUCE] = "reduce",
    [OPERATION_GATHER] = "gather",
    [OPERATION_SCATTER] = "scatter",
    [OPERATION_SEND_RECV] = "send_recv",
    [OPERATION_SEND] = "send",
    [OPERATION_RECV] = "recv",
    [OPERATION_OTHER] = "other",
};

/* A name is compared in lower case and with its letters only, and the first stem that it contains decides. So
 * "allreduce" must come before "reduce". */
static const struct {
    const char *stem, *noun;
} operations[] = {
    [OPERATION_ALL_REDUCE] = {"allreduce", "all-reduce"},
    [OPERATION_ALL_GATHER] = {"allgather", "all-gather"},
    [OPERATION_REDUCE_SCATTER] = {"reducescatter", "reduce-scatter"},
    [OPERATION_ALL_TO_ALL] = {"alltoall", "all-to-all"},
    [OPERATION_BARRIER] = {"barrier", "barrier"},
    [OPERATION_BROADCAST] = {"cast", "broadcast"},
    [OPERATION_REDUCE] = {"reduce", "reduce"},
    [OPERATION_GATHER] = {"gather", "gather"},
    [OPERATION_SCATTER] = {"scatter", "scatter"},
    [OPERATION_SEND_RECV] = {"sendrecv", "collective"},
    [OPERATION_SEND] = {"send", "send"},
    [OPERATION_RECV] = {"recv", "receive"},
    [OPERATION_OTHER] = {"", "collective"},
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
    case OPERATION_SCATTER:
        return (group_size - 1) / group_size;
    default:
        return 1;
    }
}
