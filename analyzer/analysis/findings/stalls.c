#include "analysis/findings/stalls.h"

#include "analysis/findings/definition.h"

/* On a shared machine, every program waits a little for a core. */
enum {
    LEAST_CORE_WAIT_DIVISOR = 5
};

static bool has_marks(const Model *model)
{
    for (NameId name = 0; name < names_limit(&model->trace->names); name++) {
        Mark mark = model_name_kind(model, name).mark;
        if (mark == MARK_COMPILATION || mark == MARK_COLLECTION)
            return true;
    }
    return false;
}

static void add_waits(Stalls *stalls, const Trace *trace, uint32_t thread)
{
    ARRAY_FOR_EACH (sample, &trace->stacks.samples) {
        if (sample->thread != thread)
            continue;
        int64_t between_ns = sample->end_ns - sample->state_ns[THREAD_WAITS_FOR_CORE];
        range_set_add(&stalls->of[STALL_GIL], between_ns - sample->state_ns[THREAD_WAITS_FOR_GIL],
                      between_ns);
        range_set_add(&stalls->of[STALL_CORE], between_ns, sample->end_ns);
    }
}

/* Another thread's collection holds the GIL, so it stalls the team for as long as that waits for the GIL. */
static void add_marks(Stalls *stalls, const Graph *graph, uint32_t team)
{
    const Trace *trace = graph->model->trace;
    RangeSet elsewhere = {0};
    ARRAY_FOR_EACH (event, &trace->host) {
        Mark mark = model_name_kind(graph->model, event->name).mark;
        if (mark != MARK_COMPILATION && mark != MARK_COLLECTION)
            continue;
        if (graph->teams[event->thread] == team)
            range_set_add(&stalls->of[mark == MARK_COMPILATION ? STALL_COMPILATION : STALL_COLLECTION],
                          event->start_ns, event->end_ns);
        else if (mark == MARK_COLLECTION && trace_share_process(trace, event->thread, team))
            range_set_add(&elsewhere, event->start_ns, event->end_ns);
    }
    range_set_keep(&elsewhere, &stalls->of[STALL_GIL]);
    range_set_include(&stalls->of[STALL_COLLECTION], &elsewhere);
    array_free(&elsewhere);
}

Stalls stalls_find(const Graph *graph, const Window *window, uint32_t team, const RangeSet *host_path)
{
    Stalls stalls = {0};
    if (team == NONE || !window_shows_host(window, graph))
        return stalls;
    add_waits(&stalls, graph->model->trace, team);
    if (has_marks(graph->model))
        add_marks(&stalls, graph, team);
    for (int kind = 0; kind < STALL_KIND_COUNT; kind++) {
        RangeSet *time = &stalls.of[kind];
        range_set_keep(time, host_path);
        range_set_remove(time, &stalls.all);
        range_set_include(&stalls.all, time);
        int64_t least_ns =
            window_length(window) / (kind == STALL_CORE ? LEAST_CORE_WAIT_DIVISOR : LEAST_SAVING_DIVISOR);
        stalls.is_reported[kind] = time->count > 0 && range_set_length(time) >= least_ns;
        if (stalls.is_reported[kind])
            range_set_include(&stalls.reported, time);
    }
    return stalls;
}

void stalls_free(Stalls *stalls)
{
    for (int kind = 0; kind < STALL_KIND_COUNT; kind++)
        array_free(&stalls->of[kind]);
    array_free(&stalls->reported);
    array_free(&stalls->all);
}
