#include "analysis/findings/stalls.h"

#include "analysis/findings/definition.h"

enum {
    LEAST_CORE_WAIT_DIVISOR = 5, /* On a shared machine, every program waits a little for a core. */
    SUSPECT_DIVISOR = 4,
    MOST_AUTOGRAD_WAIT_RATIO = 3,
    MOST_AUTOGRAD_THREADS = 16
};

static StallKind stall_of_mark(Mark mark)
{
    return mark == MARK_COMPILATION      ? STALL_COMPILATION
           : mark == MARK_COLLECTION     ? STALL_COLLECTION
           : mark == MARK_RECORDER_STALL ? STALL_RECORDER
                                         : STALL_KIND_COUNT;
}

static bool has_marks(const Model *model)
{
    for (NameId name = 0; name < names_limit(&model->trace->names); name++) {
        Mark mark = model_name_kind(model, name).mark;
        if (stall_of_mark(mark) != STALL_KIND_COUNT)
            return true;
    }
    return false;
}

typedef struct {
    RangeSet gil, core;
} Waits;

static void add_waits_of(Waits *waits, RangeSet *all_suspect, const Trace *trace, uint32_t thread)
{
    RangeSet gil = {0}, core = {0}, suspect = {0};
    ARRAY_FOR_EACH (sample, &trace->stacks.samples) {
        if (sample->thread != thread)
            continue;
        int64_t between_ns = sample->end_ns - sample->state_ns[THREAD_WAITS_FOR_CORE];
        int64_t from_ns = between_ns - sample->state_ns[THREAD_WAITS_FOR_GIL];
        range_set_add(&gil, from_ns, between_ns);
        range_set_add(&core, between_ns, sample->end_ns);
        if (all_suspect && sample->end_ns - from_ns > (sample->end_ns - sample->start_ns) / SUSPECT_DIVISOR)
            range_set_add(&suspect, sample->start_ns, sample->end_ns);
    }
    range_set_include(&waits->gil, &gil);
    range_set_include(&waits->core, &core);
    if (all_suspect)
        range_set_include(all_suspect, &suspect);
    array_free(&gil);
    array_free(&core);
    array_free(&suspect);
}

/* Autograd's threads also wait after a backward pass, for the leader itself, and that holds nothing up. What
 * does hold them up makes the leader wait too. */
static RangeSet join_waits(RangeSet *of_leader, RangeSet *of_autograd)
{
    if (range_set_length(of_autograd) / MOST_AUTOGRAD_WAIT_RATIO < range_set_length(of_leader))
        range_set_include(of_leader, of_autograd);
    array_free(of_autograd);
    return *of_leader;
}

static bool steps_overlap(const Model *model)
{
    for (size_t i = 1; i < model->steps.count; i++)
        if (model->steps.items[i].start_ns < model->steps.items[i - 1].end_ns)
            return true;
    return false;
}

/* Threads that serve a model in turn each do the leader's work. If they serve it at the same time, one runs
 * while another waits, so only the leader's waits count. */
static void add_core_waits_of_servers(RangeSet *waits, const Graph *graph, uint32_t team)
{
    RangeSet core = {0};
    ARRAY_FOR_EACH (sample, &graph->model->trace->stacks.samples)
        if (sample->thread != team && graph_leads(graph, team, sample->thread))
            range_set_add(&core, sample->start_ns,
                          sample->start_ns + sample->state_ns[THREAD_WAITS_FOR_CORE]);
    range_set_include(waits, &core);
    array_free(&core);
}

/* The leader sleeps while autograd's threads run, so their waits hold up the step too. */
static void add_waits(Stalls *stalls, const Graph *graph, uint32_t team)
{
    const Trace *trace = graph->model->trace;
    Waits leader = {0}, autograd = {0};
    add_waits_of(&leader, &stalls->suspect, trace, team);
    if (graph->model->serving && !steps_overlap(graph->model))
        add_core_waits_of_servers(&leader.core, graph, team);
    for (uint32_t thread = 0, count = 0; thread < trace->threads.count && count < MOST_AUTOGRAD_THREADS;
         thread++) {
        if (thread != team && graph->teams[thread] == team &&
            graph->model->threads[thread].types & 1U << EVENT_BACKWARD) {
            add_waits_of(&autograd, NULL, trace, thread);
            count++;
        }
    }
    stalls->of[STALL_GIL] = join_waits(&leader.gil, &autograd.gil);
    stalls->of[STALL_CORE] = join_waits(&leader.core, &autograd.core);
}

/* New code is also slow the first time that it runs, and the compiler leaves garbage. So if compiling takes
 * most of a step's extra time, all of that time counts. */
static void extend_compilations(RangeSet *compiling, const Window *window, size_t step_count)
{
    RangeSet extended = {0};
    for (size_t i = 0; i < step_count; i++) {
        const StepPace *pace = &window->steps[i].pace;
        int64_t excess_ns = pace->length_ns - window->median_ns;
        if (!window->steps[i].outlier ||
            range_set_within(compiling, pace->from_ns, pace->done_ns) <= excess_ns / 2)
            continue;
        int64_t start_ns = value_max(
            compiling->items[range_set_first_after(compiling, pace->from_ns)].start_ns, pace->from_ns);
        range_set_add(&extended, start_ns, start_ns + value_min(excess_ns, pace->done_ns - start_ns));
    }
    range_set_include(compiling, &extended);
    array_free(&extended);
}

/* Another thread's collection holds the GIL, so it stalls the team for as long as that waits for the GIL. */
static void add_marks(Stalls *stalls, const Graph *graph, uint32_t team)
{
    const Trace *trace = graph->model->trace;
    RangeSet elsewhere = {0};
    ARRAY_FOR_EACH (event, &trace->host) {
        Mark mark = model_name_kind(graph->model, event->name).mark;
        if (stall_of_mark(mark) == STALL_KIND_COUNT)
            continue;
        if (graph->teams[event->thread] == team)
            range_set_add(&stalls->of[stall_of_mark(mark)], event->start_ns, event->end_ns);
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
    add_waits(&stalls, graph, team);
    if (has_marks(graph->model))
        add_marks(&stalls, graph, team);
    extend_compilations(&stalls.of[STALL_COMPILATION], window, graph->model->steps.count);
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
    range_set_include(&stalls.suspect, &stalls.all);
    return stalls;
}

void stalls_free(Stalls *stalls)
{
    for (int kind = 0; kind < STALL_KIND_COUNT; kind++)
        array_free(&stalls->of[kind]);
    array_free(&stalls->reported);
    array_free(&stalls->all);
    array_free(&stalls->suspect);
}
