/* Turns MPI's calls into the sends, receives and collectives that the ranks are matched by.
 *
 * A rank is held up by a nonblocking receive or collective only once it waits for it, so that gets the times
 * of its wait. A send has its own, because its data can leave from then on. The waits are no collectives
 * themselves. */
#include "analysis/ranks/collective_list.h"

static IdMap waits_by_correlation(const Model *model, const CollectiveList *list)
{
    IdMap waits = {0};
    ARRAY_FOR_EACH (collective, list) {
        const HostEvent *call = collective_mpi_call(model, collective);
        if (call && call->correlation != 0)
            *id_map_at(&waits, model->trace->threads.items[call->thread].process, call->correlation) =
                collective->event;
    }
    return waits;
}

static void take_times_of(Collective *collective, const HostEvent *wait)
{
    bool has_ended = !(wait->flags & HOST_UNFINISHED);
    collective->start_ns = has_ended ? wait->start_ns : UNKNOWN;
    collective->end_ns = has_ended ? wait->end_ns : UNKNOWN;
}

/* The call's time is that of the receive, if there is one. The call gives only the size that is sent. */
static void divide_exchange(CollectiveList *list, size_t index, int32_t source)
{
    Collective *send = &list->items[index], receive = *send;
    receive.operation = OPERATION_RECV;
    receive.peer = source;
    receive.bytes = UNKNOWN;
    send->operation = OPERATION_SEND;
    if (source >= 0 && send->peer < 0) {
        *send = receive;
    } else if (source >= 0) {
        send->end_ns = send->start_ns;
        *array_push(list) = receive;
    }
}

static bool is_probe(const Model *model, const Collective *collective)
{
    return model_name_kind(model, model->trace->host.items[collective->event].name).mark == MARK_PROBE;
}

/* A receive after a probe began to wait with the probe. A probe that never returns stands for its receive. */
static void add_probe(const Model *model, const CollectiveList *list, Collective *collective)
{
    const HostEvent *events = model->trace->host.items;
    const Collective *previous = collective->previous == NONE ? NULL : &list->items[collective->previous];
    if (is_probe(model, collective) && events[collective->event].flags & HOST_UNFINISHED)
        collective->operation = OPERATION_RECV;
    else if (collective->operation == OPERATION_RECV && collective->start_ns != UNKNOWN && previous &&
             is_probe(model, previous))
        collective->start_ns = events[previous->event].start_ns;
}

/* A message to or from MPI_PROC_NULL, as at the edge of a grid, has no peer and moves nothing. */
static void leave_out_if_empty(Collective *collective)
{
    bool has_no_peer = operation_is_point_to_point(collective->operation) && collective->peer < 0;
    if (collective->operation == OPERATION_OTHER || (has_no_peer && collective->bytes <= 0)) {
        collective->operation = OPERATION_OTHER;
        collective->start_ns = collective->end_ns = UNKNOWN;
    }
}

void mpi_calls_complete(const Model *model, CollectiveList *list)
{
    const Trace *trace = model->trace;
    IdMap waits = waits_by_correlation(model, list);
    for (size_t i = 0, count = list->count; i < count; i++) {
        const HostEvent *call = collective_mpi_call(model, &list->items[i]);
        if (!call)
            continue;
        HostDetail detail = trace_detail_of(trace, call);
        uint32_t wait = id_map_get(&waits, trace->threads.items[call->thread].process, detail.awaited);
        if (wait != NONE && list->items[i].operation != OPERATION_SEND)
            take_times_of(&list->items[i], &trace->host.items[wait]);
        add_probe(model, list, &list->items[i]);
        if (list->items[i].operation == OPERATION_SEND_RECV)
            divide_exchange(list, i, detail.source_peer);
        leave_out_if_empty(&list->items[i]);
    }
    id_map_free(&waits);
}
