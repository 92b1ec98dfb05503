/* ncclGroupEnd launches the kernels for all the calls of its group, and so does PyTorch's "nccl:coalesced"
 * for a batch of sends and receives. Each of those calls gets the times of its kernel.
 *
 * A thread that drives several GPUs has one kernel for each, and NCCL launches them in the order of the
 * calls:
 *
 *     ncclGroupStart, ncclAllReduce as rank 0, ncclAllReduce as rank 1, ncclGroupEnd
 *
 * launches the kernel of rank 0 and then that of rank 1. In any other case, every call gets all the kernels.
 */
#include "analysis/ranks/collective_list.h"

#include <stdlib.h>

typedef ARRAY(Collective *) GroupedCalls;

/* The call of the group that precedes `call`, or NULL. ncclGroupStart has no operation. */
static Collective *previous_call(const Model *model, const CollectiveList *list, const Collective *end,
                                 const Collective *call)
{
    if (call->previous == NONE)
        return NULL;
    Collective *previous = &list->items[call->previous];
    bool is_batch = model_name_is(model, model->trace->host.items[end->event].name, NAME_PYTORCH_COLLECTIVE);
    return (is_batch ? previous->awaits_group : previous->operation != OPERATION_OTHER) ? previous : NULL;
}

bool grouped_calls_exist(const Model *model, const CollectiveList *list, const Collective *end)
{
    return previous_call(model, list, end, end) != NULL;
}

static int32_t device_of(const Trace *trace, const GroupKernel *kernel)
{
    return trace->streams.items[trace->device.items[kernel->kernel].stream].device;
}

/* Says, for each call, which of `count` kernels on different GPUs is its own. Returns NULL if that is not
 * known. `calls` has the last call first. The caller frees the result. */
static uint32_t *kernels_of_calls(const GroupedCalls *calls, size_t count)
{
    uint32_t *kernels = memory_new(calls->count, sizeof *kernels);
    IdMap numbers = {0};
    for (size_t i = calls->count, position = 0; i-- > 0; position++) {
        const Collective *call = calls->items[i];
        /* A statically linked NCCL does not tell the rank, so the calls are taken to go round the GPUs. */
        uint32_t *number = id_map_at(&numbers, call->communicator,
                                     call->group_rank < 0 ? position % count : (size_t)call->group_rank);
        kernels[i] = *number = value_min(*number, numbers.count - 1);
    }
    bool one_for_each = numbers.count == count;
    id_map_free(&numbers);
    if (one_for_each)
        return kernels;
    free(kernels);
    return NULL;
}

static void time_calls(const Trace *trace, const GroupedCalls *calls, const GroupKernel kernels[],
                       size_t count)
{
    bool several_devices = count > 1 && device_of(trace, &kernels[0]) != device_of(trace, &kernels[1]);
    uint32_t *own = several_devices ? kernels_of_calls(calls, count) : NULL;
    Collective all = {.start_ns = UNKNOWN, .end_ns = UNKNOWN, .device = UNKNOWN};
    for (size_t i = 0; i < count; i++)
        collective_add_kernel(&all, trace, &trace->device.items[kernels[i].kernel]);
    for (size_t i = 0; i < calls->count; i++) {
        Collective *call = calls->items[i];
        call->shares_kernel = calls->count > (own ? count : 1);
        if (own) {
            collective_add_kernel(call, trace, &trace->device.items[kernels[own[i]].kernel]);
        } else if (call->start_ns == UNKNOWN) {
            call->start_ns = all.start_ns;
            call->end_ns = all.end_ns;
            call->device = all.device;
        }
    }
    free(own);
}

static int compare_kernels(const void *left, const void *right)
{
    const GroupKernel *a = left, *b = right;
    if (a->group_end != b->group_end)
        return a->group_end < b->group_end ? -1 : 1;
    return a->launch != b->launch ? (a->launch > b->launch) - (a->launch < b->launch)
                                  : (a->kernel > b->kernel) - (a->kernel < b->kernel);
}

void grouped_calls_time(const Model *model, CollectiveList *list, GroupKernel kernels[], size_t count)
{
    if (count > 0)
        qsort(kernels, count, sizeof *kernels, compare_kernels);
    GroupedCalls calls = {0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && kernels[next].group_end == kernels[first].group_end)
            next++;
        const Collective *end = &list->items[kernels[first].group_end];
        calls.count = 0;
        for (Collective *call = previous_call(model, list, end, end); call;
             call = previous_call(model, list, end, call))
            *array_push(&calls) = call;
        time_calls(model->trace, &calls, kernels + first, next - first);
    }
    array_free(&calls);
}
