/* Finds the call that launched each device event.
 *
 * A call and its device events share a correlation id, but ids wrap around in a long run. So the launch is
 * the latest call with that id that started before the event. If calls with id 9 start at 0 and at 100, a
 * kernel with id 9 at 50 belongs to the first, and one at 110 to the second. If no such call started
 * earlier, the device's clock is behind, and a later call is taken.
 *
 * The first pass walks calls and device events together in time order, with a small cache of recent calls.
 * A second pass, with a table of all calls, runs only if the first missed some events. */
#include "model/link.h"

#include <stdlib.h>

/* The host may be this many calls ahead of the device before the first pass misses a launch. */
enum {
    RECENT_SLOTS = 1 << 15
};

typedef struct {
    uint32_t correlation, process, host_event;
} Slot;

/* Consecutive ids get consecutive slots, so the cache is written and read almost sequentially. */
static Slot *slot_of(Slot *recent, uint32_t process, uint32_t correlation)
{
    return &recent[(correlation + process * 0x9e3779b1U) % RECENT_SLOTS];
}

static uint32_t process_of_call(const Trace *trace, const HostEvent *call)
{
    return trace->threads.items[call->thread].process;
}

static uint32_t process_of_device_event(const Trace *trace, const DeviceEvent *event)
{
    return trace->streams.items[event->stream].process;
}

/* Matches the events whose call is in the cache, and returns how many remain. It also lists the copies and
 * memsets, to save another pass. */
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

/* A table with room for all calls. A slot holds the index of a call + 1, or 0. */
typedef struct {
    const Trace *trace;
    uint32_t *slots;
    size_t mask;
    IdMap collisions; /* calls whose slot had another id in it, which is rare in real traces */
} CallTable;

static uint32_t *find_slot(const CallTable *calls, uint32_t process, uint32_t correlation, bool *is_match)
{
    uint32_t *slot = &calls->slots[(correlation + (size_t)process * 0x9e3779b1U) & calls->mask];
    const HostEvent *occupant = *slot ? &calls->trace->host.items[*slot - 1] : NULL;
    *is_match = occupant && occupant->correlation == correlation &&
                process_of_call(calls->trace, occupant) == process;
    return slot;
}

static void add_call(CallTable *calls, uint32_t host_event)
{
    const HostEvent *call = &calls->trace->host.items[host_event];
    if (call->correlation == 0)
        return;
    bool is_match;
    uint32_t process = process_of_call(calls->trace, call);
    uint32_t *slot = find_slot(calls, process, call->correlation, &is_match);
    if (*slot == 0 || is_match)
        *slot = host_event + 1;
    else
        *id_map_at(&calls->collisions, process, call->correlation) = host_event;
}

static void find_call(const CallTable *calls, const DeviceEvent *event, DeviceNode *node)
{
    if (node->launch != NONE || event->correlation == 0)
        return;
    bool is_match;
    uint32_t process = process_of_device_event(calls->trace, event);
    const uint32_t *slot = find_slot(calls, process, event->correlation, &is_match);
    node->launch = is_match ? *slot - 1 : id_map_get(&calls->collisions, process, event->correlation);
}

static void match_the_rest(Model *model)
{
    const Trace *trace = model->trace;
    size_t slot_count = 1;
    while (slot_count < trace->host.count)
        slot_count *= 2;
    CallTable calls = {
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
    id_map_free(&calls.collisions);
}

void model_match_launches(Model *model)
{
    if (model->trace->device.count && match_recent(model) > 0)
        match_the_rest(model);
    ARRAY_FOR_EACH (link, &model->trace->captures)
        model->device[link->device_event].capture = link->host_event;
}
