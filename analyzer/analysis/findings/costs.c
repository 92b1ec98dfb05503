#include "analysis/findings/costs.h"

#include <stdlib.h>

static void add_place(PlaceTimes *places, NameId name, NameId after, NameId source, int64_t time_ns)
{
    if (time_ns <= 0)
        return;
    uint32_t *index = id_map_at(&places->index, (uint64_t)after << 32 | name, source);
    if (*index >= places->times_ns.count) {
        *index = places->times_ns.count;
        *array_push(&places->times_ns) = 0;
    }
    int64_t *place_ns = &places->times_ns.items[*index];
    *place_ns = value_add(*place_ns, time_ns);
    places->total_ns = value_add(places->total_ns, time_ns);
    if (*place_ns > places->top_ns) {
        places->top_ns = *place_ns;
        places->top_name = name;
        places->top_after = after;
        places->top_source = source;
    }
}

void place_times_add(PlaceTimes *places, NameId name, NameId source, int64_t time_ns)
{
    add_place(places, name, NO_NAME, source, time_ns);
}

void place_times_add_between(PlaceTimes *places, NameId after, NameId source, int64_t time_ns)
{
    add_place(places, NO_NAME, after == source ? NO_NAME : after, source, time_ns);
}

Costs costs_of(const Graph *graph, const Window *window)
{
    Costs costs = {0};
    costs_add_device(&costs, graph, window);
    costs_add_host(&costs, graph, window);
    costs.tiny_loop = tiny_loop_find(graph, window, costs.team, &costs.stalls.reported);
    return costs;
}

void place_times_free(PlaceTimes *places)
{
    id_map_free(&places->index);
    array_free(&places->times_ns);
}

void costs_free(Costs *costs)
{
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        place_times_free(&costs->work[kind].places);
    Cost *others[] = {&costs->loading,   &costs->allocation,  &costs->synchronization,
                      &costs->host_code, &costs->bursts,      &costs->warm_up,
                      &costs->mpi,       &costs->outlier_code};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        place_times_free(&others[i]->places);
    RangeSet *sets[] = {&costs->host_path,      &costs->loading_time, &costs->code_time,
                        &costs->launching_time, &costs->burst_time,   &costs->mpi_time};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        array_free(sets[i]);
    stalls_free(&costs->stalls);
    free(costs->busy_ns);
}
