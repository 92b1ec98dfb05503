#include "analysis/memory/segments.h"

#include "model/allocation_failures.h"

#include <stdlib.h>

typedef struct {
    uint64_t address;
    int64_t bytes;
    uint32_t event;
    bool is_segment;
} AddressRange;

typedef ARRAY(AddressRange) AddressRanges;

static int by_address(const void *left, const void *right)
{
    const AddressRange *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int against_range(const void *address, const void *item)
{
    uint64_t wanted = *(const uint64_t *)address;
    const AddressRange *range = item;
    return wanted < range->address ? -1 : wanted - range->address >= (uint64_t)range->bytes;
}

static bool is_tensor(const MemoryEvent *event, NameId place)
{
    return event->place == place && event->bytes > 0 && event->source == MEMORY_FRAMEWORK_ALLOCATED;
}

/* Lists either the tensors or the driver's allocations that are alive after this many events. */
static AddressRanges list_alive(const Model *model, NameId place, size_t end, bool tensors)
{
    AddressRanges ranges = {0};
    for (size_t i = 0; i < end; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        if (event->place == place && event->bytes > 0 && event->address != 0 &&
            model->memory[i].partner >= end && is_tensor(event, place) == tensors)
            *array_push(&ranges) =
                (AddressRange){event->address, event->bytes, i, event->source != MEMORY_DRIVER};
    }
    if (ranges.count > 0)
        qsort(ranges.items, ranges.count, sizeof *ranges.items, by_address);
    return ranges;
}

static void mark_segments(const Model *model, NameId place, size_t end, AddressRanges *reserved)
{
    size_t unmarked = 0;
    ARRAY_FOR_EACH (range, reserved)
        unmarked += !range->is_segment;
    for (size_t i = 0; i < end && unmarked > 0; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        AddressRange *range = is_tensor(event, place) ? bsearch(&event->address, reserved->items,
                                                                reserved->count, sizeof *range, against_range)
                                                      : NULL;
        if (range && range->event < i && !range->is_segment) {
            range->is_segment = true;
            unmarked--;
        }
    }
}

/* Returns UNKNOWN unless the segments hold all the allocated bytes. They do not if they are expandable, or
 * are older than the trace. */
static int64_t largest_gap(const AddressRanges *reserved, const AddressRanges *tensors,
                           int64_t allocated_bytes)
{
    uint64_t largest = 0, held = 0;
    size_t next = 0;
    ARRAY_FOR_EACH (segment, reserved) {
        uint64_t at = segment->address, end = segment->address + segment->bytes;
        for (; segment->is_segment && next < tensors->count && tensors->items[next].address < end; next++) {
            const AddressRange *tensor = &tensors->items[next];
            if (tensor->address < at)
                return UNKNOWN;
            largest = tensor->address - at > largest ? tensor->address - at : largest;
            at = tensor->address + tensor->bytes;
            held += tensor->bytes;
        }
        largest = segment->is_segment && at < end && end - at > largest ? end - at : largest;
    }
    return held == (uint64_t)allocated_bytes ? (int64_t)largest : UNKNOWN;
}

static void read_totals(const Model *model, NameId place, size_t end, CacheState *cache)
{
    for (size_t i = 0; i < end; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        if (event->place != place)
            continue;
        cache->has_cache |= event->source != MEMORY_DRIVER;
        for (int pool = 0; pool < POOL_COUNT; pool++)
            cache->totals[pool] = event->totals[pool] == UNKNOWN ? cache->totals[pool] : event->totals[pool];
    }
}

static void measure_segments(const Model *model, const AllocatorState *state, size_t end, CacheState *cache)
{
    const Trace *trace = model->trace;
    AddressRanges reserved = list_alive(model, state->place, end, false),
                  tensors = list_alive(model, state->place, end, true);
    mark_segments(model, state->place, end, &reserved);
    int64_t segment_bytes = 0, all_bytes = 0, largest_outside = 0;
    ARRAY_FOR_EACH (range, &reserved) {
        all_bytes = value_add(all_bytes, range->bytes);
        segment_bytes = value_add(segment_bytes, range->is_segment ? range->bytes : 0);
        if (!range->is_segment && range->bytes > largest_outside) {
            largest_outside = range->bytes;
            cache->largest_outside = range->event;
        }
    }
    int64_t largest = largest_gap(&reserved, &tensors, cache->totals[POOL_ALLOCATED]);
    bool is_whole = trace->run.is_native && !trace->run.began_late;
    /* PyTorch reports its total only with a tensor, and empty_cache() may have come since. A stretch cannot
     * tell a segment whose tensors were all freed before it from other memory. */
    if (is_whole && !trace->stretch.is_part && largest != UNKNOWN && tensors.count > 0 &&
        state->totals[POOL_RESERVED] == UNKNOWN)
        cache->totals[POOL_RESERVED] = segment_bytes;
    if (cache->largest_free_bytes == UNKNOWN && segment_bytes == cache->totals[POOL_RESERVED])
        cache->largest_free_bytes = largest;
    if (is_whole && cache->totals[POOL_RESERVED] >= 0)
        cache->outside_bytes = value_max(all_bytes - cache->totals[POOL_RESERVED], 0);
    array_free(&reserved);
    array_free(&tensors);
}

CacheState cache_state_at(const Model *model, const AllocatorState *state)
{
    size_t end = model_memory_events_until(model, state->time_ns);
    CacheState cache = {state->source != MEMORY_DRIVER && state->requested_bytes != UNKNOWN,
                        {UNKNOWN, UNKNOWN},
                        state->largest_free_bytes,
                        UNKNOWN,
                        NONE};
    read_totals(model, state->place, end, &cache);
    for (int pool = 0; pool < POOL_COUNT; pool++) {
        if (state->totals[pool] != UNKNOWN)
            cache.totals[pool] = value_max(state->totals[pool], 0);
        else if (cache.totals[pool] == UNKNOWN && !cache.has_cache && !model->trace->run.began_late)
            cache.totals[pool] = 0;
    }
    if (cache.has_cache)
        measure_segments(model, state, end, &cache);
    return cache;
}
