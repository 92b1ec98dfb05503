#include "analysis/ranks/position_shifts.h"

#include "analysis/ranks/arrivals.h"
#include "analysis/ranks/matching.h"

#include <math.h>

enum {
    ENDS_COMPARED = 128,
    LARGEST_SHIFT = 64,
    LEAST_PAIRS = 8,
    TIMES_BETTER = 8,
    CLOSE_ENOUGH_NS = 20000
};

/* The ends of a rank's first collectives on one communicator, by position. An end is UNKNOWN if the
 * collective did not finish or is not symmetric. */
typedef struct {
    uint64_t group;
    int64_t rank;
    int64_t ends_ns[ENDS_COMPARED];
} Series;

typedef ARRAY(Series) SeriesList;

/* Tells apart the groups that have the same name. */
static uint64_t group_of(const Cell row[])
{
    return (uintptr_t)row[ARRIVAL_COMMUNICATOR].text ^ (uint64_t)row[ARRIVAL_MEMBERS].integer << 32;
}

/* The GPUs of one rank began to record together, so they have one series and one shift. */
static SeriesList list_series(const Table *arrivals)
{
    SeriesList list = {0};
    IdMap index = {0};
    for (size_t i = 0; i < arrivals->row_count; i++) {
        const Cell *row = table_row(arrivals, i);
        int64_t position = row[ARRIVAL_POSITION].integer;
        if (row[ARRIVAL_STEP].integer != UNKNOWN || position < 0 || position >= ENDS_COMPARED ||
            !time_is_usable(row[ARRIVAL_END].integer) ||
            !operation_is_symmetric(operation_from_stored(row[ARRIVAL_OPERATION].text)))
            continue;
        uint32_t *known = id_map_at(&index, group_of(row), row[ARRIVAL_RANK].integer);
        if (*known >= list.count) {
            *known = list.count;
            Series *series = array_push(&list);
            *series = (Series){.group = group_of(row), .rank = row[ARRIVAL_RANK].integer};
            for (int end = 0; end < ENDS_COMPARED; end++)
                series->ends_ns[end] = UNKNOWN;
        }
        int64_t *end_ns = &list.items[*known].ends_ns[position];
        *end_ns = value_max(*end_ns, row[ARRIVAL_END].integer);
    }
    id_map_free(&index);
    return list;
}

/* The mean difference between the intervals of the two series, if `series` is shifted. It is infinite if too
 * few ends overlap. */
static double mismatch_ns(const Series *series, const Series *lowest, int shift)
{
    double total_ns = 0;
    int64_t last_ns = 0;
    int pairs = 0;
    for (int i = shift < 0 ? -shift : 0; i < ENDS_COMPARED && i + shift < ENDS_COMPARED; i++) {
        if (series->ends_ns[i] == UNKNOWN || lowest->ends_ns[i + shift] == UNKNOWN)
            continue;
        int64_t offset_ns = series->ends_ns[i] - lowest->ends_ns[i + shift];
        if (pairs++ > 0)
            total_ns += fabs((double)(offset_ns - last_ns));
        last_ns = offset_ns;
    }
    return pairs < LEAST_PAIRS ? INFINITY : total_ns / (pairs - 1);
}

static int best_shift(const Series *series, const Series *lowest)
{
    double unshifted_ns = mismatch_ns(series, lowest, 0);
    if (unshifted_ns <= CLOSE_ENOUGH_NS || isinf(unshifted_ns))
        return 0;
    double least_ns = unshifted_ns / TIMES_BETTER;
    int best = 0;
    for (int distance = 1; distance <= LARGEST_SHIFT; distance++) {
        for (int shift = -distance; shift <= distance; shift += 2 * distance) {
            double shifted_ns = mismatch_ns(series, lowest, shift);
            /* A larger shift must fit twice as well, because a loop repeats its intervals, and because fewer
             * pairs agree more easily by chance. */
            if (shifted_ns < least_ns) {
                least_ns = shifted_ns / 2;
                best = shift;
            }
        }
    }
    return best;
}

PositionShifts position_shifts_find(const Table *arrivals)
{
    SeriesList list = list_series(arrivals);
    IdMap lowest = {0};
    for (size_t i = 0; i < list.count; i++) {
        uint32_t *known = id_map_at(&lowest, list.items[i].group, 0);
        if (*known == NONE || list.items[i].rank < list.items[*known].rank)
            *known = i;
    }
    PositionShifts shifts = {0};
    ARRAY_FOR_EACH (series, &list) {
        int shift = best_shift(series, &list.items[id_map_get(&lowest, series->group, 0)]);
        if (shift != 0)
            *id_map_at(&shifts.by_series, series->group, series->rank) = shift + LARGEST_SHIFT;
    }
    id_map_free(&lowest);
    array_free(&list);
    return shifts;
}

void position_shifts_free(PositionShifts *shifts)
{
    id_map_free(&shifts->by_series);
}

int64_t shifted_position(const PositionShifts *shifts, const Cell row[])
{
    int64_t position = row[ARRIVAL_POSITION].integer;
    if (row[ARRIVAL_STEP].integer != UNKNOWN || position < 0)
        return position;
    uint32_t shift = id_map_get(&shifts->by_series, group_of(row), row[ARRIVAL_RANK].integer);
    /* Sends and receives have positions of their own. */
    if (shift != NONE && operation_is_point_to_point(operation_from_stored(row[ARRIVAL_OPERATION].text)))
        return position;
    return shift == NONE ? position : value_add(position, (int64_t)shift - LARGEST_SHIFT);
}
