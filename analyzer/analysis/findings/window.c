#include "analysis/findings/window.h"

#include "analysis/findings/like_steps.h"
#include "model/recorded_time.h"
#include "table/samples.h"

#include <stdlib.h>

enum {
    OUTLIER_DEVIATIONS = 6,
    LEAST_EXCESS_NS = 100000
};

/* A program runs a few steps without a graph before it captures one, and those steps are only a warm-up. They
 * stay in the window if they are more than half of the selected steps. Returns the index of the first step
 * kept. */
static size_t skip_steps_before_capture(Window *window, const Model *model)
{
    int64_t captured_ns = UNKNOWN;
    ARRAY_FOR_EACH (link, &model->trace->captures) {
        const HostEvent *captured = &model->trace->host.items[link->host_event];
        /* A link to an operator only names a kernel's operator, and is no sign of a capture. */
        if (captured->type != EVENT_OPERATOR)
            captured_ns = value_max(captured_ns, captured->start_ns);
    }
    size_t count = 0, selected = 0;
    for (; count < model->steps.count && model->steps.items[count].start_ns < captured_ns; count++)
        selected += window->steps[count].analyzed;
    if ((int64_t)selected * 2 > window->selected_steps)
        return 0;
    for (size_t i = 0; i < count; i++)
        window->steps[i].analyzed = false;
    return count;
}

static int64_t start_of_ring_ns(const Model *model)
{
    RangeSet pauses = trace_recording_pauses(model->trace);
    int64_t start_ns = pauses.count > 0 ? pauses.items[pauses.count - 1].start_ns : -TIME_LIMIT_NS;
    array_free(&pauses);
    return start_ns;
}

static void time_steps(Window *window, const Model *model, int64_t from_ns)
{
    StepPace *paces = pace_of_steps(model);
    window->steps = memory_new(model->steps.count, sizeof *window->steps);
    for (size_t i = 0; i < model->steps.count; i++) {
        window->steps[i] = (WindowStep){.pace = paces[i],
                                        .analyzed = model->steps.items[i].selected &&
                                                    model->steps.items[i].start_ns >= from_ns};
        if (!window->steps[i].analyzed)
            continue;
        window->selected_steps++;
        pace_add_time(&window->selected_time, model, &paces[i]);
    }
    free(paces);
}

/* A stretch of a long trace may own very few steps, and then also compares them with its neighbors'. It has
 * only the start of the last of those. */
static bool is_compared(const Window *window, const Model *model, size_t index)
{
    const Step *step = &model->steps.items[index];
    return window->steps[index].analyzed ||
           (window->selected_steps < LEAST_STEPS_FOR_OUTLIERS && step->chosen &&
            step->share == SHARE_OF_NEIGHBOR && index + 1 < model->steps.count);
}

static bool has_steps_to_compare(const Window *window, const Model *model)
{
    int64_t count = 0;
    for (size_t i = 0; i < model->steps.count; i++)
        count += is_compared(window, model, i);
    return window->selected_steps >= LEAST_STEPS_FOR_OUTLIERS ||
           (count > window->selected_steps && count + 1 >= LEAST_STEPS_FOR_OUTLIERS);
}

/* The median distance of the steps' lengths from `from_ns`. For 0, that is the median length. */
static int64_t median_distance_ns(const Window *window, const Model *model, int64_t from_ns)
{
    Samples *samples = NULL;
    for (size_t i = 0; i < model->steps.count; i++)
        if (is_compared(window, model, i))
            samples_add(&samples, llabs(window->steps[i].pace.length_ns - from_ns), 1);
    int64_t median_ns = samples_median(samples);
    free(samples);
    return median_ns;
}

bool step_is_slow(int64_t excess_ns, int64_t median_ns)
{
    return excess_ns > value_max(median_ns / 2, LEAST_EXCESS_NS);
}

bool step_is_outlier(int64_t excess_ns, int64_t median_ns, int64_t deviation_ns)
{
    return step_is_slow(excess_ns, median_ns) && excess_ns / OUTLIER_DEVIATIONS > deviation_ns;
}

static void mark_slow_steps(Window *window, const Model *model, size_t first)
{
    int64_t deviation_ns = median_distance_ns(window, model, window->median_ns);
    bool finds_outliers = has_steps_to_compare(window, model);
    bool finds_warm_up =
        window->selected_steps >= LEAST_STEPS_FOR_WARM_UP && (first > 0 || model->steps_before == 0);
    for (size_t i = 0; i < model->steps.count; i++) {
        WindowStep *step = &window->steps[i];
        step->usual_ns = window->median_ns;
        int64_t excess_ns = step->pace.length_ns - window->median_ns;
        /* After an overwritten time, a step also seems to wait for all the work that was queued before it. */
        bool resumes = model->trace->run.saved.all_steps > 0 && i > 0 && pace_pauses_after(model, i - 1);
        if (((i == first && finds_warm_up) || resumes) && step->analyzed &&
            step_is_slow(excess_ns, window->median_ns))
            step->analyzed = false;
        step->outlier =
            step->analyzed && finds_outliers && step_is_outlier(excess_ns, window->median_ns, deviation_ns);
        window->outliers += step->outlier;
    }
}

PathSpan window_span_of_step(const Window *window, const Graph *graph, uint32_t step)
{
    const StepPace *pace = &window->steps[step].pace;
    return (PathSpan){pace->from_ns, pace->done_ns,
                      graph_team_of(graph, graph->model->steps.items[step].host_event), pace->last_work};
}

static void span_steps(Window *window, const Graph *graph)
{
    for (size_t i = 0; i < graph->model->steps.count; i++) {
        if (!window->steps[i].analyzed)
            continue;
        pace_add_time(&window->time, graph->model, &window->steps[i].pace);
        int64_t start_ns = window->span.start_ns;
        window->span = window_span_of_step(window, graph, i);
        if (window->analyzed_steps++ > 0)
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
        if (model->device[i].share != SHARE_OWN)
            continue;
        if (span.start_ns == UNKNOWN && event->type == EVENT_KERNEL)
            span.start_ns = event->start_ns;
        if (event->end_ns >= span.end_ns)
            span = (PathSpan){span.start_ns, event->end_ns, graph_team_of(graph, launch), i};
    }
    if (span.end_ns == UNKNOWN)
        return path_span_of_step(graph, NONE);
    if (span.start_ns == UNKNOWN)
        span.start_ns =
            value_min(value_max(model->trace->device.items[0].start_ns, model->own.start_ns), span.end_ns);
    return span;
}

static void cover_run(Window *window, const Graph *graph)
{
    window->span = span_of_work(graph);
    StepPace run = {.from_ns = window->span.start_ns, .done_ns = window->span.end_ns};
    pace_add_time(&window->time, graph->model, &run);
    pace_add_time(&window->selected_time, graph->model, &run);
}

static int64_t unloaded_ns(const Window *window, const Model *model)
{
    const Step *last = &model->steps.items[model->steps.count - 1];
    if (!model->trace->stretch.is_part || model->trace->stretch.next_step_ns == UNKNOWN || !last->selected ||
        model->serving)
        return 0;
    return value_max(
        value_add(last->start_ns, last->wall_ns) - window->steps[model->steps.count - 1].pace.done_ns, 0);
}

static void cover_steps(Window *window, const Graph *graph, int64_t from_ns)
{
    time_steps(window, graph->model, from_ns);
    size_t first = skip_steps_before_capture(window, graph->model);
    if (window->selected_steps == 0)
        return;
    window->median_ns = median_distance_ns(window, graph->model, 0);
    if (graph->model->serving)
        like_steps_mark(window, graph->model);
    else
        mark_slow_steps(window, graph->model, first);
    span_steps(window, graph);
    window->unloaded_ns = unloaded_ns(window, graph->model);
}

static Window window_from(const Graph *graph, int64_t from_ns)
{
    Window window = {.span = {.team = NONE, .device_event = NONE}};
    if (graph->model->steps.count > 0)
        cover_steps(&window, graph, from_ns);
    else if (graph->model->whole_run)
        cover_run(&window, graph);
    window.length_ns = range_set_length(&window.time);
    return window;
}

Window window_of(const Graph *graph)
{
    return window_from(graph,
                       model_has_saved_steps(graph->model) ? start_of_ring_ns(graph->model) : -TIME_LIMIT_NS);
}

Window window_with_saved_steps(const Graph *graph)
{
    return window_from(graph, -TIME_LIMIT_NS);
}

RangeSet window_ordinary_time(const Window *window, const Model *model)
{
    RangeSet outliers = {0};
    for (size_t i = 0; i < model->steps.count; i++)
        if (window->steps[i].outlier)
            pace_add_time(&outliers, model, &window->steps[i].pace);
    RangeSet time = range_set_difference(&window->time, &outliers);
    array_free(&outliers);
    return time;
}

int64_t window_scale_ordinary(const Window *window, int64_t time_ns)
{
    return value_add(time_ns,
                     time_ns / value_max(window->analyzed_steps - window->outliers, 1) * window->outliers);
}

void window_free(Window *window)
{
    free(window->steps);
    array_free(&window->time);
    array_free(&window->selected_time);
}
