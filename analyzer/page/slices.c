#include "page/slices.h"

#include "model/events.h"

enum {
    FIRST_GRAIN_NS = 100
};

static bool is_kept_whole(const Slices *slices, const Slice *slice)
{
    return slice->end_ns > slices->whole.start_ns && slice->start_ns < slices->whole.end_ns;
}

static bool absorb(const Slices *slices, Slice *block, const Slice *next)
{
    if (slices->grain_ns == 0 || next->end_ns - block->start_ns > slices->grain_ns)
        return false;
    /* A block must not reach across what is kept whole either. */
    if (slices->whole.end_ns > slices->whole.start_ns &&
        is_kept_whole(slices, &(Slice){.start_ns = block->start_ns, .end_ns = next->end_ns}))
        return false;
    if (next->longest_ns > block->longest_ns) {
        block->longest_ns = next->longest_ns;
        block->label = next->label;
    }
    block->end_ns = next->end_ns;
    block->busy_ns += next->busy_ns;
    block->events += next->events;
    return true;
}

/* Returns how many slices are kept whole. */
static size_t thin_row(Slices *slices, SliceRow *row)
{
    size_t count = 0, whole = 0;
    ARRAY_FOR_EACH (slice, row) {
        whole += is_kept_whole(slices, slice);
        if (count == 0 || !absorb(slices, &row->items[count - 1], slice))
            row->items[count++] = *slice;
    }
    slices->count -= row->count - count;
    row->count = count;
    return whole;
}

static void thin(Slices *slices, size_t most)
{
    while (slices->count > most && slices->grain_ns < INT64_MAX) {
        slices->grain_ns = value_max(FIRST_GRAIN_NS, value_add(slices->grain_ns, slices->grain_ns / 2));
        size_t whole = 0;
        ARRAY_FOR_EACH (row, &slices->rows)
            whole += thin_row(slices, row);
        if (whole > slices->most / 2)
            slices->whole = (Range){0};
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
    if (list->count > 0 && absorb(slices, &list->items[list->count - 1], &event))
        return;
    *array_push(list) = event;
    if (++slices->count > slices->most)
        thin(slices, slices->most - slices->most / 8);
}

void slices_limit(Slices *slices, size_t most)
{
    slices->most = most;
    thin(slices, most);
}

void slices_free(Slices *slices)
{
    ARRAY_FOR_EACH (row, &slices->rows)
        array_free(row);
    array_free(&slices->rows);
}
