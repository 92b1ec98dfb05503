#include "page/slices.h"

#include "model/events.h"

enum {
    FIRST_RESOLUTION_NS = 100
};

static bool is_detailed(const Slices *slices, const Slice *slice)
{
    return slice->end_ns > slices->detailed.start_ns && slice->start_ns < slices->detailed.end_ns;
}

static bool try_merge(const Slices *slices, Slice *merged, const Slice *next)
{
    if (slices->resolution_ns == 0 || next->end_ns - merged->start_ns > slices->resolution_ns)
        return false;
    /* A merged slice must not overlap the detailed range, or span it. */
    if (slices->detailed.end_ns > slices->detailed.start_ns &&
        is_detailed(slices, &(Slice){.start_ns = merged->start_ns, .end_ns = next->end_ns}))
        return false;
    if (next->longest_ns > merged->longest_ns) {
        merged->longest_ns = next->longest_ns;
        merged->label = next->label;
    }
    merged->end_ns = next->end_ns;
    merged->busy_ns += next->busy_ns;
    merged->events += next->events;
    return true;
}

/* Returns how many slices overlap the detailed range. */
static size_t merge_row(Slices *slices, SliceRow *row)
{
    size_t count = 0, detailed = 0;
    ARRAY_FOR_EACH (slice, row) {
        detailed += is_detailed(slices, slice);
        if (count == 0 || !try_merge(slices, &row->items[count - 1], slice))
            row->items[count++] = *slice;
    }
    slices->count -= row->count - count;
    row->count = count;
    return detailed;
}

static void downsample(Slices *slices, size_t most)
{
    while (slices->count > most && slices->resolution_ns < INT64_MAX) {
        slices->resolution_ns =
            value_max(FIRST_RESOLUTION_NS, value_add(slices->resolution_ns, slices->resolution_ns / 2));
        size_t detailed = 0;
        ARRAY_FOR_EACH (row, &slices->rows)
            detailed += merge_row(slices, row);
        if (detailed > slices->most / 2)
            slices->detailed = (Range){0};
    }
}

uint32_t slices_add_row(Slices *slices)
{
    *array_push(&slices->rows) = (SliceRow){0};
    return slices->rows.count - 1;
}

void slices_add(Slices *slices, uint32_t row, Slice event)
{
    SliceRow *list = &slices->rows.items[row];
    event.busy_ns = event.longest_ns = event.end_ns - event.start_ns;
    event.events = 1;
    if (list->count > 0 && try_merge(slices, &list->items[list->count - 1], &event))
        return;
    *array_push(list) = event;
    if (++slices->count > slices->most)
        downsample(slices, slices->most - slices->most / 8);
}

void slices_limit(Slices *slices, size_t most)
{
    slices->most = most;
    downsample(slices, most);
}

void slices_free(Slices *slices)
{
    ARRAY_FOR_EACH (row, &slices->rows)
        array_free(row);
    array_free(&slices->rows);
}
