/* Finds each device event's launch. Correlation ids wrap around in a long run, so it is the latest call with
 * the id that started before the event; failing that, where the device's clock is behind, one that started
 * after. */
#include "model/stages.h"

#include <stdlib.h>

enum {
    FIRST_SLOT_BITS = 10
};

typedef struct {
    uint32_t correlation, host_event;
} Slot;

/* Ids are nearly consecutive, and the table is laid out to match: it is filled and read almost in order. Ids
 * that want a taken slot go to the hash map, which real traces hardly use. */
typedef struct {
    const Trace *trace;
    Slot *slots;
    size_t mask;
    IdMap displaced;
} Calls;

static uint32_t process_of_call(const Calls *calls, uint32_t host_event)
{
    return calls->trace->threads.items[calls->trace->host.items[host_event].thread].process;
}

static Slot *slot_of(const Calls *calls, uint32_t process, uint32_t correlation)
{
    return &calls->slots[(correlation + (size_t)process * 0x9e3779b1U) & calls->mask];
}

static bool holds(const Calls *calls, const Slot *slot, uint32_t process, uint32_t correlation)
{
    return slot->correlation == correlation && process_of_call(calls, slot->host_event) == process;
}

static void add_call(Calls *calls, uint32_t host_event)
{
    uint32_t correlation = calls->trace->host.items[host_event].correlation;
    if (correlation == 0)
        return;
    uint32_t process = process_of_call(calls, host_event);
    Slot *slot = slot_of(calls, process, correlation);
    if (slot->correlation == 0 || holds(calls, slot, process, correlation))
        *slot = (Slot){correlation, host_event};
    else
        *id_map_at(&calls->displaced, process, correlation) = host_event;
}

static uint32_t find_call(const Calls *calls, const DeviceEvent *event)
{
    if (event->correlation == 0)
        return NONE;
    uint32_t process = calls->trace->streams.items[event->stream].process;
    const Slot *slot = slot_of(calls, process, event->correlation);
    if (holds(calls, slot, process, event->correlation))
        return slot->host_event;
    return id_map_get(&calls->displaced, process, event->correlation);
}

void model_match_launches(Model *model)
{
    const Trace *trace = model->trace;
    if (trace->device.count == 0)
        return;
    size_t slot_count = 1 << FIRST_SLOT_BITS;
    while (slot_count < trace->host.count)
        slot_count *= 2;
    Calls calls = {.trace = trace, .slots = memory_zeroed(slot_count, sizeof(Slot)), .mask = slot_count - 1};

    size_t next_call = 0;
    bool all_found = true;
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        for (; next_call < trace->host.count && trace->host.items[next_call].start_ns <= event->start_ns;
             next_call++)
            add_call(&calls, next_call);
        model->device[i] = (DeviceNode){.launch = find_call(&calls, event), .capture = NONE};
        all_found &= model->device[i].launch != NONE;
    }
    for (; !all_found && next_call < trace->host.count; next_call++)
        add_call(&calls, next_call);
    for (size_t i = 0; !all_found && i < trace->device.count; i++)
        if (model->device[i].launch == NONE)
            model->device[i].launch = find_call(&calls, &trace->device.items[i]);

    ARRAY_FOR_EACH (link, &trace->captures)
        model->device[link->device_event].capture = link->host_event;
    free(calls.slots);
    id_map_free(&calls.displaced);
}
