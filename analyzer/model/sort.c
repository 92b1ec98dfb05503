/* Sorts a trace's events by time.
 *
 * Events arrive nearly in order: as a few long sorted runs, or as many runs that overlap only their
 * neighbors. So each run is merged in place into the sorted part before it, and only the overlap moves. To
 * merge the run "6 9" into "1 4 5 7", only 6 and 7 are moved. This costs about one pass over the events.
 * If the merging makes more than MOVES_PER_EVENT moves for each event, a radix sort takes over. Both sorts
 * are stable. */
#include "model/sort.h"

#include "base/parallel.h"
#include "base/sorted.h"

#include <stdlib.h>

enum {
    MOVES_PER_EVENT = 6,
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

/* An array of any type of event. The first field of each type is its time. */
typedef struct {
    char *items;
    size_t count, size;
    bool (*before)(const void *a, const void *b);
} Events;

typedef struct {
    uint64_t time;
    uint32_t index;
} __attribute__((packed)) Key;

/* These functions are always inlined, so that each type of event gets code with a constant size and
 * comparison. */
#define SPECIALIZED static inline __attribute__((always_inline))

static int64_t time_of(const void *event)
{
    return *(const int64_t *)event;
}

static bool starts_before(const void *a, const void *b)
{
    return time_of(a) < time_of(b);
}

static bool host_before(const void *left, const void *right)
{
    const HostEvent *a = left;
    const HostEvent *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    return a->end_ns != b->end_ns ? a->end_ns > b->end_ns : a->type < b->type;
}

SPECIALIZED char *at(Events events, size_t index)
{
    return events.items + index * events.size;
}

SPECIALIZED size_t end_of_run(Events events, size_t start)
{
    size_t end = start + 1;
    for (; end < events.count && !events.before(at(events, end), at(events, end - 1)); end++)
        memory_read_ahead(at(events, end));
    return end;
}

/* Merges the sorted events from `middle` to `end` into the sorted events before them. Returns the number
 * of moves. */
SPECIALIZED size_t merge_run(Events events, size_t middle, size_t end, char **scratch, size_t *scratch_count)
{
    size_t moving = 1;
    while (middle + moving < end && events.before(at(events, middle + moving), at(events, middle - 1)))
        moving++;
    if (moving > *scratch_count) {
        free(*scratch);
        *scratch = memory_new(moving, events.size);
        *scratch_count = moving;
    }
    memcpy(*scratch, at(events, middle), moving * events.size);
    size_t left = middle;
    for (size_t right = moving; right > 0;) {
        const char *last = *scratch + (right - 1) * events.size;
        char *target = at(events, left + right - 1);
        if (left > 0 && events.before(last, at(events, left - 1))) {
            memcpy(target, at(events, --left), events.size);
        } else {
            memcpy(target, last, events.size);
            right--;
        }
    }
    return middle - left + moving;
}

SPECIALIZED bool merge_runs(Events events)
{
    char *scratch = NULL;
    size_t scratch_count = 0;
    size_t moves = 0;
    size_t sorted = end_of_run(events, 0);
    while (sorted < events.count && moves <= sorted * MOVES_PER_EVENT + events.count) {
        size_t end = end_of_run(events, sorted);
        moves += merge_run(events, sorted, end, &scratch, &scratch_count);
        sorted = end;
    }
    free(scratch);
    return sorted >= events.count;
}

static Key *radix_sort(Key *keys, size_t count, uint64_t used_bits)
{
    Key *scratch = memory_new(count, sizeof *scratch);
    for (int shift = 0; shift < 64 && used_bits >> shift; shift += DIGIT_BITS) {
        if ((used_bits >> shift) % DIGITS == 0)
            continue;
        uint32_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(keys[i].time >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            scratch[next[(keys[i].time >> shift) % DIGITS]++] = keys[i];
        Key *sorted = scratch;
        scratch = keys;
        keys = sorted;
    }
    free(scratch);
    return keys;
}

static int compare_tied(const void *left, const void *right, void *context)
{
    const Events *events = context;
    uint32_t a = ((const Key *)left)->index;
    uint32_t b = ((const Key *)right)->index;
    if (events->before(at(*events, b), at(*events, a)))
        return 1;
    return events->before(at(*events, a), at(*events, b)) || a < b ? -1 : 1;
}

static Key *sorted_keys(Events events)
{
    int64_t earliest_ns = INT64_MAX;
    for (size_t i = 0; i < events.count; i++)
        earliest_ns = value_min(earliest_ns, time_of(at(events, i)));
    Key *keys = memory_new(events.count, sizeof *keys);
    uint64_t used_bits = 0;
    for (size_t i = 0; i < events.count; i++) {
        keys[i] = (Key){(uint64_t)time_of(at(events, i)) - earliest_ns, i};
        used_bits |= keys[i].time;
    }
    keys = radix_sort(keys, events.count, used_bits);
    for (size_t start = 0, end = 0; start < events.count && events.before != starts_before; start = end) {
        while (end < events.count && keys[end].time == keys[start].time)
            end++;
        if (end - start > 1)
            qsort_r(keys + start, end - start, sizeof *keys, compare_tied, &events);
    }
    return keys;
}

/* If `new_indexes` is not NULL, it receives the new index of each event. */
SPECIALIZED void sort_events(Events events, uint32_t *new_indexes)
{
    if (events.count == 0 || (!new_indexes && merge_runs(events)))
        return;
    Key *keys = sorted_keys(events);
    char *sorted = memory_new(events.count, events.size);
    for (size_t i = 0; i < events.count; i++) {
        memcpy(sorted + i * events.size, at(events, keys[i].index), events.size);
        if (new_indexes)
            new_indexes[keys[i].index] = i;
    }
    memcpy(events.items, sorted, events.count * events.size);
    free(sorted);
    free(keys);
}

#define EVENTS_OF(array, before)                                                                             \
    ((Events){(char *)(array).items, (array).count, sizeof *(array).items, before})

static uint32_t *index_table(const Trace *trace, size_t count)
{
    return trace->captures.count ? memory_new(count, sizeof(uint32_t)) : NULL;
}

static void sort_host(Trace *trace)
{
    uint32_t *new_indexes = index_table(trace, trace->host.count);
    sort_events(EVENTS_OF(trace->host, host_before), new_indexes);
    for (size_t i = 0; new_indexes && i < trace->captures.count; i++)
        trace->captures.items[i].host_event = new_indexes[trace->captures.items[i].host_event];
    free(new_indexes);
}

static void sort_device(Trace *trace)
{
    bool sorted = true;
    int64_t last_ns = UNKNOWN;
    ARRAY_FOR_EACH (event, &trace->device) {
        memory_read_ahead(event);
        if (event->flags & DEVICE_UNTIMED)
            event->start_ns = event->end_ns = TIME_LIMIT_NS;
        sorted &= last_ns <= event->start_ns;
        last_ns = event->start_ns;
    }
    if (sorted)
        return;
    uint32_t *new_indexes = index_table(trace, trace->device.count);
    sort_events(EVENTS_OF(trace->device, starts_before), new_indexes);
    for (size_t i = 0; new_indexes && i < trace->captures.count; i++)
        trace->captures.items[i].device_event = new_indexes[trace->captures.items[i].device_event];
    free(new_indexes);
}

static void sort_task(void *context, size_t task)
{
    Trace *trace = context;
    if (task == 0) {
        sort_host(trace);
    } else {
        sort_device(trace);
        sort_events(EVENTS_OF(trace->memory, starts_before), NULL);
        sort_events(EVENTS_OF(trace->allocator_states, starts_before), NULL);
        sort_events(EVENTS_OF(trace->stacks.samples, starts_before), NULL);
    }
}

void trace_sort(Trace *trace)
{
    parallel_for(2, sort_task, trace);
}

size_t trace_first_starting_at(const Trace *trace, int64_t start_ns)
{
    return SORTED_COUNT_UNTIL(&trace->host, start_ns, value_add(start_ns, -1));
}
