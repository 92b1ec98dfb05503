/* Relates a rank's collectives to its GPUs: which GPU made each, and how long it computed nothing meanwhile.
 */
#include "analysis/ranks/collective_list.h"

#include <stdlib.h>

static bool several_devices_communicate(const CollectiveList *list)
{
    int64_t first = UNKNOWN;
    ARRAY_FOR_EACH (collective, list) {
        if (collective->device != UNKNOWN && first != UNKNOWN && collective->device != first)
            return true;
        first = first == UNKNOWN ? collective->device : first;
    }
    return false;
}

/* A call whose kernel never ran is on the GPU that made the other calls of its NCCL rank. */
static void complete_devices(CollectiveList *list)
{
    IdMap devices = {0};
    ARRAY_FOR_EACH (collective, list)
        if (collective->device != UNKNOWN)
            *id_map_at(&devices, collective->communicator, collective->group_rank) = collective->device;
    ARRAY_FOR_EACH (collective, list) {
        uint32_t known = id_map_get(&devices, collective->communicator, collective->group_rank);
        if (collective->device == UNKNOWN && collective->group_rank >= 0 && known != NONE)
            collective->device = (int32_t)known;
    }
    id_map_free(&devices);
}

typedef struct {
    RangeSet computation;
    int64_t reach_ns; /* the latest end of its collectives so far */
} DeviceTimes;

typedef struct {
    ARRAY(DeviceTimes) list;
    IdMap index;
} DeviceTimesMap;

static DeviceTimes *times_of(DeviceTimesMap *map, int64_t device)
{
    uint32_t *index = id_map_at(&map->index, device, 0);
    if (*index >= map->list.count) {
        *index = map->list.count;
        *array_push(&map->list) = (DeviceTimes){.reach_ns = UNKNOWN};
    }
    return &map->list.items[*index];
}

static void gather_computation(const Model *model, DeviceTimesMap *map, bool by_device)
{
    DeviceTimes *times = times_of(map, UNKNOWN);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->type != EVENT_KERNEL || node->communicates || event->flags & DEVICE_UNTIMED)
            continue;
        if (by_device)
            times = times_of(map, model->trace->streams.items[event->stream].device);
        range_set_add(&times->computation, event->start_ns, event->end_ns);
    }
}

static int compare_starts(const void *left, const void *right)
{
    const Collective *a = *(Collective *const *)left, *b = *(Collective *const *)right;
    return a->start_ns != b->start_ns ? value_order(&a->start_ns, &b->start_ns) : (a > b) - (a < b);
}

static void measure_exposed_times(const Model *model, CollectiveList *list, bool by_device)
{
    DeviceTimesMap map = {0};
    gather_computation(model, &map, by_device);
    ARRAY(Collective *) timed = {0};
    ARRAY_FOR_EACH (collective, list)
        if (collective->start_ns != UNKNOWN)
            *array_push(&timed) = collective;
    if (timed.count > 0)
        qsort(timed.items, timed.count, sizeof(Collective *), compare_starts);
    for (size_t i = 0; i < timed.count; i++) {
        Collective *collective = timed.items[i];
        DeviceTimes *times = times_of(&map, collective->device);
        int64_t new_ns = range_cover(&times->reach_ns, collective->start_ns, collective->end_ns);
        collective->exposed_ns =
            range_set_outside(&times->computation, collective->end_ns - new_ns, collective->end_ns);
    }
    ARRAY_FOR_EACH (times, &map.list)
        array_free(&times->computation);
    array_free(&map.list);
    id_map_free(&map.index);
    array_free(&timed);
}

void collective_devices_measure(const Model *model, CollectiveList *list)
{
    bool several = several_devices_communicate(list);
    if (several)
        complete_devices(list);
    for (size_t i = 0; !several && i < list->count; i++)
        list->items[i].device = UNKNOWN;
    if (list->count > 0)
        measure_exposed_times(model, list, several);
}
