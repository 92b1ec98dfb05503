#include "analysis/findings/window.h"

#include "table/samples.h"

#include <stdlib.h>

enum {
    STEPS_TO_TELL_OUTLIERS = 5,
    OUTLIER_DEVIATIONS = 6,
    LEAST_EXCESS_NS = 100000
};

/* As in the `steps` table, the time between two steps belongs to the first. */
static int64_t host_done_ns(const Model *model, size_t index)
{
    const Step *step = &model->steps.items[index];
    return index + 1 < model->steps.count ? value_max(step->end_ns, step[1].start_ns) : step->end_ns;
}

/* A program runs a few steps as they are before it captures a graph of one. Those only warm up. Gives
 * how many there are. */
static size_t leave_out_steps_before_capture(Window *window, const Model *model)
{
    int64_t captured_ns = UNKNOWN;
    ARRAY_FOR_EACH (link, &model->trace->captures)
        captured_ns = value_max(captured_ns, model->trace->host.items[link->host_event].start_ns);
    size_t count = 0, selected = 0;
    for (; count < model->steps.count && model->steps.items[count].start_ns < captured_ns; count++)
        selected += window->steps[count].judged;
    if ((int64_t)selected * 2 > window->selected_steps)
        return 0;
    for (size_t i = 0; i < count; i++)
        window->steps[i].judged = false;
    return count;
}

static void time_steps(Window *window, const Graph *graph)
{
    const Model *model = graph->model;
    StepPace *steps = window->steps = memory_new(model->steps.count, sizeof *steps);
    for (size_t i = 0; i < model->steps.count; i++)
        steps[i] = (StepPace){
            .done_ns = host_done_ns(model, i), .last_work = NONE, .judged = model->steps.items[i].selected};
    for (size_t i = 0; i < graph->timed_count; i++) {
        uint32_t step = model->device[i].step;
        if (step != NONE && model->trace->device.items[i].end_ns >= steps[step].done_ns) {
            steps[step].done_ns = model->trace->device.items[i].end_ns;
            steps[step].last_work = i;
        }
    }
    for (size_t i = 0; i < model->steps.count; i++) {
        int64_t from_ns = i > 0 ? steps[i - 1].done_ns : model->steps.items[0].start_ns;
        steps[i].length_ns = value_max(steps[i].done_ns - from_ns, 0);
        if (steps[i].done_ns < from_ns) {
            steps[i].done_ns = from_ns;
            steps[i].last_work = steps[i - 1].last_work;
        }
        window->selected_steps += steps[i].judged;
    }
}

static int64_t median_distance_ns(const Window *window, size_t count, int64_t from_ns)
{
    Samples *samples = NULL;
    for (size_t i = 0; i < count; i++)
        if (window->steps[i].judged)
            samples_add(&samples, llabs(window->steps[i].length_ns - from_ns), 1);
    int64_t median_ns = samples_median(samples);
    free(samples);
    return median_ns;
}

static void mark_slow_steps(Window *window, size_t first, size_t count)
{
    window->median_ns = median_distance_ns(window, count, 0);
    int64_t deviation_ns = median_distance_ns(window, count, window->median_ns);
    int64_t least_excess_ns = value_max(window->median_ns / 2, LEAST_EXCESS_NS);
    for (size_t i = 0; i < count; i++) {
        StepPace *step = &window->steps[i];
        int64_t excess_ns = step->length_ns - window->median_ns;
        bool slow = step->judged && excess_ns > least_excess_ns;
        if (i == first && slow && window->selected_steps >= STEPS_TO_TELL_WARM_UP)
            step->judged = false;
        else if (window->selected_steps >= STEPS_TO_TELL_OUTLIERS)
            step->outlier = slow && excess_ns / OUTLIER_DEVIATIONS > deviation_ns;
    }
}

PathSpan window_span_of_step(const Window *window, const Graph *graph, uint32_t step)
{
    const StepPace *pace = &window->steps[step];
    return (PathSpan){pace->done_ns - pace->length_ns, pace->done_ns,
                      graph_team_of(graph, graph->model->steps.items[step].host_event), pace->last_work};
}

static void span_steps(Window *window, const Graph *graph)
{
    for (size_t i = 0; i < graph->model->steps.count; i++) {
        if (!window->steps[i].judged)
            continue;
        int64_t start_ns = window->span.start_ns;
        window->span = window_span_of_step(window, graph, i);
        if (window->judged_steps++ > 0)
            window->span.start_ns = start_ns;
    }
}

static PathSpan span_of_work(const Graph *graph)
{
    const Model *model = graph->model;
    PathSpan span = {UNKNOWN, UNKNOWN, graph->main_team, NONE};
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        uint32_t launch = model->device[i].launch;
        if (span.start_ns == UNKNOWN && event->type == EVENT_KERNEL)
            span.start_ns = event->start_ns;
        if (event->end_ns >= span.end_ns)
            span = (PathSpan){span.start_ns, event->end_ns, graph_team_of(graph, launch), i};
    }
    if (graph->timed_count == 0)
        return path_span_of_step(graph, NONE);
    if (span.start_ns == UNKNOWN)
        span.start_ns = model->trace->device.items[0].start_ns;
    return span;
}

Window window_of(const Graph *graph)
{
    Window window = {.span = {.team = NONE, .device_event = NONE}};
    if (graph->model->steps.count == 0) {
        if (graph->model->whole_run)
            window.span = span_of_work(graph);
        return window;
    }
    time_steps(&window, graph);
    size_t first = leave_out_steps_before_capture(&window, graph->model);
    if (window.selected_steps > 0)
        mark_slow_steps(&window, first, graph->model->steps.count);
    span_steps(&window, graph);
    return window;
}

void window_free(Window *window)
{
    free(window->steps);
}
