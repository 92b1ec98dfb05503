#include "analysis/graph/replay.h"

#include "analysis/graph/lanes.h"

#include <math.h>
#include <stdlib.h>

/* Between events that are both ready in a stream, where the trace shows only that the launch came later. */
enum {
    QUEUED_GAP_NS = 1000
};

/* New times are kept as shifts from the old ones, which a double holds exactly. */
typedef struct {
    int64_t time_ns; /* the old time that the team has reached, or UNKNOWN */
    double shift_ns;
    uint32_t open_step; /* whose end is still to be reached, or NONE */
} Clock;

typedef struct {
    double start_ns, end_ns;
} StepShifts;

typedef struct {
    const Graph *graph;
    const Factors *factors;
    const int64_t *waited_ns;
    const Trace *trace;
    Lanes lanes;
    Clock *clocks;      /* of each team */
    double *end_shifts; /* of each device event */
    StepShifts *steps;
    size_t next_queued, next_stream_wait, next_call_wait;
} Replay;

static void run_clock(Replay *replay, uint32_t team, int64_t to_ns)
{
    Clock *clock = &replay->clocks[team];
    /* A thread that starts late starts when the main one has come as far. */
    if (clock->time_ns == UNKNOWN)
        *clock = (Clock){to_ns, replay->clocks[replay->graph->main_team].shift_ns, NONE};
    while (clock->time_ns < to_ns) {
        int64_t until_ns = to_ns;
        uint32_t event = lanes_read(&replay->lanes, 0, team, clock->time_ns, &until_ns);
        double factor = factor_of_host(replay->factors, event, clock->time_ns, &until_ns);
        clock->shift_ns += (until_ns - clock->time_ns) * (factor - 1);
        clock->time_ns = until_ns;
    }
}

/* Returns the team's shift at that time. */
static double advance(Replay *replay, uint32_t team, int64_t to_ns)
{
    if (team == NONE)
        return 0;
    Clock *clock = &replay->clocks[team];
    if (clock->open_step != NONE && replay->graph->model->steps.items[clock->open_step].end_ns <= to_ns) {
        run_clock(replay, team, replay->graph->model->steps.items[clock->open_step].end_ns);
        replay->steps[clock->open_step].end_ns = clock->shift_ns;
        clock->open_step = NONE;
    }
    run_clock(replay, team, to_ns);
    return clock->shift_ns;
}

/* The shift that an edge asks of an event's start. The edge that bound the event keeps its delay. */
static double shift_after(const Replay *replay, uint32_t index, uint32_t earlier)
{
    const DeviceEvent *events = replay->trace->device.items;
    int64_t gap_ns = events[index].start_ns - events[earlier].end_ns;
    bool binds = earlier == replay->graph->links[index].cause;
    return replay->end_shifts[earlier] - (binds || gap_ns < QUEUED_GAP_NS ? 0 : gap_ns - QUEUED_GAP_NS);
}

static double shift_after_launch(Replay *replay, uint32_t index)
{
    const Graph *graph = replay->graph;
    uint32_t launch = graph->model->device[index].launch;
    bool binds = graph->links[index].cause == NONE;
    if (launch == NONE)
        return !binds ? -INFINITY : graph->main_team == NONE ? 0 : replay->clocks[graph->main_team].shift_ns;
    int64_t called_ns = replay->trace->host.items[launch].start_ns;
    int64_t delay_ns = replay->trace->device.items[index].start_ns - called_ns;
    return advance(replay, graph_team_of(graph, launch), called_ns) -
           (binds || delay_ns < graph->latency_ns ? 0 : delay_ns - graph->latency_ns);
}

static void run_device_event(Replay *replay, uint32_t index)
{
    const Graph *graph = replay->graph;
    double shift_ns = shift_after_launch(replay, index);
    if (graph->links[index].previous != NONE)
        shift_ns = fmax(shift_ns, shift_after(replay, index, graph->links[index].previous));
    for (size_t *next = &replay->next_stream_wait;
         *next < graph->stream_waits.count && graph->stream_waits.items[*next].waiter == index; ++*next)
        shift_ns = fmax(shift_ns, shift_after(replay, index, graph->stream_waits.items[*next].awaited));
    const DeviceEvent *event = &replay->trace->device.items[index];
    int64_t waited_ns = replay->waited_ns ? replay->waited_ns[index] : 0;
    int64_t working_ns = event->end_ns - event->start_ns - waited_ns;
    replay->end_shifts[index] =
        shift_ns - waited_ns + working_ns * (factor_of_device(replay->factors, index) - 1);
}

/* A call that waits lasts until the work ends, and then as long as it did after that. */
static void run_wait(Replay *replay, uint32_t index)
{
    const Graph *graph = replay->graph;
    const HostEvent *call = &replay->trace->host.items[index];
    uint32_t team = graph->teams[call->thread];
    double shift_ns = advance(replay, team, call->start_ns);
    double blocked_ns = 0, new_blocked_ns = 0;
    for (size_t *next = &replay->next_call_wait;
         *next < graph->call_waits.count && graph->call_waits.items[*next].waiter == index; ++*next) {
        uint32_t awaited = graph->call_waits.items[*next].awaited;
        double until_ns =
            value_min(replay->trace->device.items[awaited].end_ns, call->end_ns) - call->start_ns;
        blocked_ns = fmax(blocked_ns, until_ns);
        new_blocked_ns = fmax(new_blocked_ns, until_ns + replay->end_shifts[awaited] - shift_ns);
    }
    Clock *clock = &replay->clocks[team];
    if (clock->time_ns > call->start_ns)
        return;
    clock->shift_ns += new_blocked_ns * factor_of_blocking(replay->factors, index) - blocked_ns;
    clock->time_ns += value_min(blocked_ns, call->end_ns - call->start_ns);
}

static void run_until(Replay *replay, uint32_t position)
{
    const Graph *graph = replay->graph;
    for (;;) {
        uint32_t event =
            replay->next_queued < graph->timed_count ? graph_queued(graph, replay->next_queued) : NONE;
        uint32_t queued_at = event == NONE ? NONE : graph->links[event].position;
        uint32_t call = replay->next_call_wait < graph->call_waits.count
                            ? graph->call_waits.items[replay->next_call_wait].waiter
                            : NONE;
        if (queued_at >= position && call >= position)
            return;
        if (queued_at <= call) {
            run_device_event(replay, event);
            replay->next_queued++;
        } else {
            run_wait(replay, call);
        }
    }
}

static void run_steps(Replay *replay)
{
    const Model *model = replay->graph->model;
    uint32_t position = 0;
    for (uint32_t i = 0; i < model->steps.count; i++) {
        const Step *step = &model->steps.items[i];
        while (position < replay->trace->host.count &&
               replay->trace->host.items[position].start_ns < step->start_ns)
            position++;
        run_until(replay, position);
        uint32_t team = graph_team_of(replay->graph, step->host_event);
        replay->steps[i].start_ns = replay->steps[i].end_ns = advance(replay, team, step->start_ns);
        if (team != NONE)
            replay->clocks[team].open_step = i;
    }
    run_until(replay, NONE);
    for (uint32_t team = 0; team < replay->trace->threads.count; team++)
        if (replay->clocks[team].open_step != NONE)
            advance(replay, team, model->steps.items[replay->clocks[team].open_step].end_ns);
}

/* How long after this time the step's device work now ends; NONE stands for all work. */
static double work_ends_after(const Replay *replay, uint32_t step, int64_t time_ns)
{
    double after_ns = -INFINITY;
    for (size_t i = 0; i < replay->graph->timed_count; i++)
        if (step == NONE || replay->graph->model->device[i].step == step)
            after_ns =
                fmax(after_ns, replay->trace->device.items[i].end_ns - time_ns + replay->end_shifts[i]);
    return after_ns;
}

static int64_t as_duration(double time_ns)
{
    return llround(fmin(fmax(time_ns, 0), TIME_LIMIT_NS));
}

static ReplayedStep measure_step(const Replay *replay, uint32_t index)
{
    const Model *model = replay->graph->model;
    const Step *step = &model->steps.items[index];
    const StepShifts *shifts = &replay->steps[index];
    double cpu_ns = step->end_ns - step->start_ns + shifts->end_ns - shifts->start_ns;
    double wall_ns = index + 1 < model->steps.count
                         ? step->wall_ns + shifts[1].start_ns - shifts->start_ns
                         : fmax(cpu_ns, work_ends_after(replay, index, step->start_ns) - shifts->start_ns);
    return (ReplayedStep){as_duration(cpu_ns), as_duration(wall_ns)};
}

static ReplayedStep measure_run(Replay *replay)
{
    const Model *model = replay->graph->model;
    int64_t host_end_ns = model->start_ns;
    ARRAY_FOR_EACH (event, &replay->trace->host)
        host_end_ns = value_max(host_end_ns, event->end_ns);
    double cpu_ns = host_end_ns - model->start_ns + advance(replay, replay->graph->main_team, host_end_ns);
    int64_t length_ns = as_duration(fmax(cpu_ns, work_ends_after(replay, NONE, model->start_ns)));
    return (ReplayedStep){length_ns, length_ns};
}

ReplayedStep *replay_steps(const Graph *graph, const Factors *factors, const int64_t waited_ns[])
{
    const Model *model = graph->model;
    Replay state = {.graph = graph,
                    .factors = factors,
                    .waited_ns = waited_ns,
                    .trace = model->trace,
                    .lanes = lanes_new(graph)};
    state.clocks = memory_new(model->trace->threads.count, sizeof *state.clocks);
    for (uint32_t team = 0; team < model->trace->threads.count; team++)
        state.clocks[team] = (Clock){team == graph->main_team ? model->start_ns : UNKNOWN, 0, NONE};
    state.end_shifts = memory_zeroed(graph->timed_count, sizeof *state.end_shifts);
    state.steps = memory_zeroed(model->steps.count, sizeof *state.steps);
    run_steps(&state);

    ReplayedStep *steps = memory_new(model->steps.count + 1, sizeof *steps);
    for (uint32_t i = 0; i < model->steps.count; i++)
        steps[i] = measure_step(&state, i);
    if (model->steps.count == 0)
        steps[0] = measure_run(&state);
    lanes_free(&state.lanes);
    free(state.clocks);
    free(state.end_shifts);
    free(state.steps);
    return steps;
}
