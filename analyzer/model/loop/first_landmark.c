#include "model/loop/first_landmark.h"

#include <stdlib.h>

typedef struct {
    const CallSequence *sequence;
    const Repetition *loop;
    ARRAY(uint32_t) positions; /* of the landmarks in the typical turn */
    uint32_t *indexes;         /* for each symbol, an index into `positions`, or NONE */
} Cycle;

/* A new kernel near the end is as likely an extra of the last iteration as teardown. */
static bool is_only_outside(const Cycle *cycle, uint32_t symbol, int direction)
{
    const Symbol *known = &cycle->sequence->symbols.items[symbol];
    const uint32_t *anchors = cycle->loop->anchors.items;
    size_t count = cycle->loop->anchors.count;
    return direction > 0 ? known->last < anchors[count / 4 + 1]
                         : known->first > anchors[count - 1] && !(known->traits & SYMBOL_WORKS);
}

/* Searches from the sequence's start (1) or end (-1) for a whole cycle with no set-up or teardown in it.
 * Returns the index of the landmark that begins it. */
static size_t start_of_whole_cycle(const Cycle *cycle, int direction)
{
    size_t calls = cycle->sequence->calls.count, count = cycle->positions.count, in_order = 0, previous = 0;
    for (size_t at = direction > 0 ? 0 : calls - 1; at < calls; at += direction) {
        uint32_t symbol = sequence_symbol(cycle->sequence, at), index = cycle->indexes[symbol];
        if (index == NONE) {
            in_order = is_only_outside(cycle, symbol, direction) ? 0 : in_order;
            continue;
        }
        in_order = index == (previous + count + direction) % count ? in_order + 1 : 1;
        previous = index;
        if (in_order == count)
            break;
    }
    return direction > 0 ? (previous + 1) % count : previous;
}

static bool has_wait_before(const Cycle *cycle, size_t index)
{
    Turn turn = cycle->loop->typical;
    size_t previous = cycle->positions.items[(index + cycle->positions.count - 1) % cycle->positions.count];
    size_t at = cycle->positions.items[index];
    do {
        at = (at == turn.start ? turn.end : at) - 1;
        if (sequence_call_is(cycle->sequence, at, SYMBOL_WAITS))
            return true;
    } while (at != previous);
    return false;
}

static size_t choose(const Cycle *cycle)
{
    size_t by_start = start_of_whole_cycle(cycle, 1), by_end = start_of_whole_cycle(cycle, -1);
    bool trusts_start = sequence_is_cut_off(cycle->sequence) ||
                        (has_wait_before(cycle, by_start) && !has_wait_before(cycle, by_end));
    return trusts_start ? by_start : by_end;
}

uint32_t first_landmark_of(const CallSequence *sequence, const Repetition *loop)
{
    Cycle cycle = {sequence, loop, .indexes = memory_new_indexes(sequence->symbols.count)};
    for (uint32_t at = loop->typical.start; at < loop->typical.end; at++) {
        if (!loop->is_landmark[sequence_symbol(sequence, at)] ||
            cycle.indexes[sequence_symbol(sequence, at)] != NONE)
            continue;
        cycle.indexes[sequence_symbol(sequence, at)] = cycle.positions.count;
        *array_push(&cycle.positions) = at;
    }
    uint32_t symbol =
        cycle.positions.count ? sequence_symbol(sequence, cycle.positions.items[choose(&cycle)]) : NONE;
    array_free(&cycle.positions);
    free(cycle.indexes);
    return symbol;
}
