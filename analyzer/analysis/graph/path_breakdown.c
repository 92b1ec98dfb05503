#include "analysis/graph/path_breakdown.h"

#include "analysis/graph/idle_causes.h"

#include <stdlib.h>

typedef struct {
    const Model *model;
    PathBreakdown breakdown;
    uint32_t *entries;            /* indexed by name and part: the entry's index plus 1, or 0 */
    uint32_t loading, evaluating; /* the same for the entries of these two phases */
} Adder;

static void add_segment(void *context, const Segment *segment)
{
    Adder *adder = context;
    const Model *model = adder->model;
    BreakdownEntry entry = {.name = path_name(model, segment), .part = segment->part};
    if (segment->host_event != NONE) {
        entry = (BreakdownEntry){.name = blamed_name(model, segment->host_event), .part = PART_HOST};
    }
    EventType phase = segment->host_event != NONE     ? model->host[segment->host_event].phase
                      : segment->device_event != NONE ? model->device[segment->device_event].phase
                                                      : NO_PHASE;
    if (phase == EVENT_EVALUATION || (phase == EVENT_DATALOADER && segment->host_event != NONE))
        entry.phase = phase;
    uint32_t *known = entry.phase == EVENT_DATALOADER ? &adder->loading
                      : entry.phase == EVENT_EVALUATION
                          ? &adder->evaluating
                          : &adder->entries[(size_t)entry.name * PART_COUNT + entry.part];
    if (*known == 0 || !adder->breakdown.items) {
        *array_push(&adder->breakdown) = entry;
        *known = adder->breakdown.count;
    }
    adder->breakdown.items[*known - 1].path_ns += segment->end_ns - segment->start_ns;
}

static int compare_entries(const void *left, const void *right)
{
    const BreakdownEntry *a = left, *b = right;
    if (a->path_ns != b->path_ns)
        return a->path_ns < b->path_ns ? 1 : -1;
    return a->part != b->part ? (int)a->part - (int)b->part : (a->name > b->name) - (a->name < b->name);
}

static void sort_entries(PathBreakdown *breakdown)
{
    if (breakdown->count > 0)
        qsort(breakdown->items, breakdown->count, sizeof *breakdown->items, compare_entries);
}

PathBreakdown path_breakdown_of(const Graph *graph, PathSpan span)
{
    Adder adder = {.model = graph->model};
    adder.entries =
        memory_zeroed(names_limit(&graph->model->trace->names), PART_COUNT * sizeof *adder.entries);
    HostCursors cursors = host_cursors_new(graph);
    path_visit(&cursors, span, add_segment, &adder);
    host_cursors_free(&cursors);
    free(adder.entries);
    sort_entries(&adder.breakdown);
    return adder.breakdown;
}

static uint32_t *index_at(IdMap *indexes, const BreakdownEntry *entry)
{
    return entry->phase != NO_PHASE ? id_map_at(indexes, NONE, entry->phase)
                                    : id_map_at(indexes, entry->name, entry->part);
}

void path_breakdown_subtract(PathBreakdown *breakdown, const PathBreakdown *other)
{
    IdMap indexes = {0};
    ARRAY_FOR_EACH (entry, other)
        *index_at(&indexes, entry) = entry - other->items;
    ARRAY_FOR_EACH (entry, breakdown) {
        uint32_t match = *index_at(&indexes, entry);
        entry->path_ns -= match == NONE ? 0 : other->items[match].path_ns;
    }
    id_map_free(&indexes);
    sort_entries(breakdown);
}
