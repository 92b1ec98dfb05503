/* Finds each device event's launch. Correlation ids wrap around in a long run, so it is the latest call with
 * the id that started before the event; failing that, where the device's clock is behind, one that started
 * after. */
#include "model/stages.h"

#include <stdlib.h>

/* Launches that can be ahead of the device, and still be found at once. */
enum {
    RECENT_SLOTS = 1 << 15
};

typedef struct {
    uint32_t correlation, process, host_event;
} Slot;

/* Ids are nearly consecutive, and the table is laid out to match: it is filled and read almost in order. */
static Slot *slot_of(Slot *recent, uint32_t process, uint32_t correlation)
{
    return &recent[(correlation + process * 0x9e3779b1U) % RECENT_SLOTS];
}

static uint32_t process_of_call(const Trace *trace, const HostEvent *call)
{
    return trace->threads.items[call->thread].process;
}

static uint32_t process_of_work(const Trace *trace, const DeviceEvent *event)
{
    return trace->streams.items[event->stream].process;
}

/* Matches the events whose call is among the recent ones, and returns how many that leaves. Lists the
 * transfers on its way. */
static size_t match_recent(Model *model)
{
    const Trace *trace = model->trace;
    Slot *recent = memory_zeroed(RECENT_SLOTS, sizeof *recent);
    const HostEvent *calls = trace->host.items;
    const Thread *threads = trace->threads.items;
    const Stream *streams = trace->streams.items;
    DeviceNode *node = model->device;
    size_t next_call = 0, call_count = trace->host.count, missed = 0;
    ARRAY_FOR_EACH (event, &trace->device) {
        memory_read_ahead(event);
        for (; next_call < call_count && calls[next_call].start_ns <= event->start_ns; next_call++) {
            memory_read_ahead(&calls[next_call]);
            uint32_t correlation = calls[next_call].correlation;
            if (correlation == 0)
                continue;
            uint32_t process = threads[calls[next_call].thread].process;
            *slot_of(recent, process, correlation) = (Slot){correlation, process, next_call};
        }
        if (event->type != EVENT_KERNEL)
            *array_push(&model->transfers) = node - model->device;
        uint32_t process = streams[event->stream].process;
        const Slot *slot = slot_of(recent, process, event->correlation);
        bool found =
            event->correlation && slot->correlation == event->correlation && slot->process == process;
        *node++ = (DeviceNode){.launch = found ? slot->host_event : NONE, .capture = NONE};
        missed += !found && event->correlation;
    }
    free(recent);
    return missed;
}

/* Any call so far, by a table with room for them all. A slot holds its index + 1. */
typedef struct {
    const Trace *trace;
    uint32_t *slots;
    size_t mask;
    IdMap displaced; /* ids that wanted a taken slot, which real traces hardly have */
} Calls;

static uint32_t *place_of(const Calls *calls, uint32_t process, uint32_t correlation, bool *holds)
{
    uint32_t *slot = &calls->slots[(correlation + (size_t)process * 0x9e3779b1U) & calls->mask];
    const HostEvent *held = *slot ? &calls->trace->host.items[*slot - 1] : NULL;
    *holds = held && held->correlation == correlation && process_of_call(calls->trace, held) == process;
    return slot;
}

static void add_call(Calls *calls, uint32_t host_event)
{
    const HostEvent *call = &calls->trace->host.items[host_event];
    if (call->correlation == 0)
        return;
    bool holds;
    uint32_t process = process_of_call(calls->trace, call);
    uint32_t *slot = place_of(calls, process, call->correlation, &holds);
    if (*slot == 0 || holds)
        *slot = host_event + 1;
    else
        *id_map_at(&calls->displaced, process, call->correlation) = host_event;
}

static void find_call(const Calls *calls, const DeviceEvent *event, DeviceNode *node)
{
    if (node->launch != NONE || event->correlation == 0)
        return;
    bool holds;
    uint32_t process = process_of_work(calls->trace, event);
    const uint32_t *slot = place_of(calls, process, event->correlation, &holds);
    node->launch = holds ? *slot - 1 : id_map_get(&calls->displaced, process, event->correlation);
}

static void match_the_rest(Model *model)
{
    const Trace *trace = model->trace;
    size_t slot_count = 1;
    while (slot_count < trace->host.count)
        slot_count *= 2;
    Calls calls = {
        .trace = trace, .slots = memory_zeroed(slot_count, sizeof *calls.slots), .mask = slot_count - 1};
    size_t next_call = 0;
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        for (; next_call < trace->host.count && trace->host.items[next_call].start_ns <= event->start_ns;
             next_call++)
            add_call(&calls, next_call);
        find_call(&calls, event, &model->device[i]);
    }
    for (; next_call < trace->host.count; next_call++)
        add_call(&calls, next_call);
    for (size_t i = 0; i < trace->device.count; i++)
        find_call(&calls, &trace->device.items[i], &model->device[i]);
    free(calls.slots);
    id_map_free(&calls.displaced);
}

void model_match_launches(Model *model)
{
    if (model->trace->device.count && match_recent(model) > 0)
        match_the_rest(model);
    ARRAY_FOR_EACH (link, &model->trace->captures)
        model->device[link->device_event].capture = link->host_event;
}
