#include "analysis/memory/peaks.h"

#include <stdlib.h>

typedef struct {
    NameId place;
    uint32_t step, event;
} MemoryPeak;

typedef ARRAY(MemoryPeak) MemoryPeaks;

static int by_place_and_time(const void *left, const void *right)
{
    const MemoryPeak *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->event > b->event) - (a->event < b->event);
}

static MemoryPeaks find_peaks(const Model *model, bool by_step)
{
    const MemoryEvent *events = model->trace->memory.items;
    MemoryPeaks peaks = {0};
    IdMap index = {0};
    uint32_t current = NONE;
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        MemoryPeak peak = {events[i].place, by_step ? model->memory[i].step : NONE, i};
        if (events[i].totals[POOL_ALLOCATED] <= 0 || !model_counts(model, &model->memory[i]))
            continue;
        if (current >= peaks.count || peaks.items[current].place != peak.place ||
            peaks.items[current].step != peak.step) {
            uint32_t *known = id_map_at(&index, peak.place, peak.step);
            current = *known = value_min(*known, peaks.count);
        }
        if (current >= peaks.count)
            *array_push(&peaks) = peak;
        else if (events[i].totals[POOL_ALLOCATED] > events[peaks.items[current].event].totals[POOL_ALLOCATED])
            peaks.items[current] = peak;
    }
    id_map_free(&index);
    if (peaks.count > 0)
        qsort(peaks.items, peaks.count, sizeof *peaks.items, by_place_and_time);
    return peaks;
}

void memory_peaks_visit(Tally *tally, PeakVisitor *visit)
{
    MemoryPeaks peaks = find_peaks(tally->model, tally->splits & BY(STEP));
    for (size_t i = 0; i < peaks.count;) {
        Holdings holdings =
            holdings_new(tally->model, rank_memory_uses(tally->analysis), peaks.items[i].place);
        for (; i < peaks.count && peaks.items[i].place == holdings.place; i++) {
            Where where = NOWHERE;
            where.step = peaks.items[i].step;
            holdings_advance(&holdings, peaks.items[i].event + 1);
            visit(tally, &holdings, where);
        }
        holdings_free(&holdings);
    }
    array_free(&peaks);
}
