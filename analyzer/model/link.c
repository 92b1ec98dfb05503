/* Builds the trees and matches the launches at the same time. In the rare trace in which a child starts
 * before its parent, it then moves the parent's start, and does both again. */
#include "model/link.h"

#include "model/sort.h"
#include "model/stages.h"

/* Each round puts a child under one more of the events that start just after it. */
enum {
    MOST_REPAIR_ROUNDS = 4
};

typedef struct {
    Model *model;
    EarlierStarts starts;
} Linker;

static void build_trees_or_match_launches(void *context, size_t task)
{
    Linker *linker = context;
    if (task == 0)
        linker->starts = model_build_trees(linker->model);
    else
        model_match_launches(linker->model);
}

/* An autograd mark finds its event by the start, the thread and the name, so it moves too. */
static void move_starts(Trace *trace, const EarlierStarts *starts)
{
    IdMap moved = {0};
    ARRAY_FOR_EACH (start, starts) {
        HostEvent *event = &trace->host.items[start->event];
        *id_map_at(&moved, event->start_ns, (uint64_t)event->thread << 32 | event->name) = start->event;
        event->start_ns = start->start_ns;
    }
    ARRAY_FOR_EACH (mark, &trace->framework.marks) {
        uint32_t event = id_map_get(&moved, mark->start_ns, (uint64_t)mark->thread << 32 | mark->name);
        if (event != NONE)
            mark->start_ns = trace->host.items[event].start_ns;
    }
    id_map_free(&moved);
    trace->health[HEALTH_REPAIRED_RANGES] += starts->count;
}

static void forget_links(Model *model)
{
    Trace *trace = model->trace;
    model->steps.count = model->phases.count = model->transfers.count = 0;
    model->ranges_cross = model->operators_overlap = false;
    memset(model->threads, 0, trace->threads.count * sizeof *model->threads);
    trace->health[HEALTH_MISNESTED_RANGES] = trace->health[HEALTH_UNFINISHED_CALLS] = 0;
}

void model_link_events(Model *model)
{
    Linker linker = {.model = model};
    parallel_for(2, build_trees_or_match_launches, &linker);
    for (int round = 0; round < MOST_REPAIR_ROUNDS && linker.starts.count > 0; round++) {
        move_starts(model->trace, &linker.starts);
        array_free(&linker.starts);
        trace_sort(model->trace);
        forget_links(model);
        parallel_for(2, build_trees_or_match_launches, &linker);
    }
    array_free(&linker.starts);
}
