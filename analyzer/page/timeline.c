#include "page/timeline.h"

#include "analysis/graph/path.h"
#include "model/recorded_time.h"
#include "page/labels.h"

#include <stdlib.h>

enum {
    MOST_TRACKS_OF_A_KIND = 48,
    MOST_ROWS_IN_A_TRACK = 96,
    NO_DEPTH = UINT8_MAX
};

typedef struct {
    Timeline *timeline;
    const Model *model;
    uint32_t *thread_tracks; /* for each thread, its track or NONE */
    uint8_t *depths;         /* for each host event, its row within its track, or NO_DEPTH */
} Builder;

/* A thread or a stream, and how many events it has. */
typedef struct {
    uint32_t index;
    size_t events;
} Candidate;

static uint32_t add_track(Timeline *timeline, TrackKind kind, int64_t owner, int64_t id)
{
    *array_push(&timeline->tracks) = (Track){.kind = kind, .owner = owner, .id = id};
    return timeline->tracks.count - 1;
}

/* Puts the slice in the first free row of the track, and returns the row or NO_DEPTH. For nested events, the
 * row is their depth. */
static uint8_t place(Timeline *timeline, uint32_t track_index, Slice slice)
{
    if (track_index == NONE)
        return NO_DEPTH;
    Track *track = &timeline->tracks.items[track_index];
    size_t depth = 0;
    for (; depth < track->rows.count; depth++) {
        const SliceRow *row = &timeline->slices.rows.items[track->rows.items[depth]];
        if (row->items[row->count - 1].end_ns <= slice.start_ns)
            break;
    }
    if (depth == MOST_ROWS_IN_A_TRACK)
        return NO_DEPTH;
    if (depth == track->rows.count)
        *array_push(&track->rows) = slices_add_row(&timeline->slices);
    slices_add(&timeline->slices, track->rows.items[depth], slice);
    return depth;
}

static uint8_t place_event(Timeline *timeline, uint32_t track, Slice slice)
{
    uint8_t depth = place(timeline, track, slice);
    timeline->events++;
    timeline->events_left_out += depth == NO_DEPTH;
    return depth;
}

/* `label` is a temporary label, which labels_resolve() replaces. See labels.h. */
static Slice slice_of(int64_t start_ns, int64_t end_ns, uint32_t label)
{
    return (Slice){.start_ns = start_ns, .end_ns = end_ns, .label = label, .launch_row = NONE};
}

static int compare_event_counts(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->events != b->events ? (a->events < b->events ? 1 : -1) : (a->index > b->index ? 1 : -1);
}

/* Gives a track to the candidates with the most events, and frees `candidates`. Returns each candidate's
 * track, or NONE. The caller frees the result. */
static uint32_t *add_tracks(const Builder *builder, TrackKind kind, Candidate *candidates, size_t count)
{
    const Trace *trace = builder->model->trace;
    uint32_t *tracks = memory_new(count, sizeof *tracks);
    for (size_t i = 0; i < count; i++) {
        candidates[i].index = i;
        tracks[i] = NONE;
    }
    qsort(candidates, count, sizeof *candidates, compare_event_counts);
    for (size_t i = 0; i < count && i < MOST_TRACKS_OF_A_KIND && candidates[i].events > 0; i++) {
        uint32_t index = candidates[i].index;
        if (kind == TRACK_STREAM)
            tracks[index] = add_track(builder->timeline, kind, trace->streams.items[index].device,
                                      trace->streams.items[index].id);
        else
            tracks[index] = add_track(builder->timeline, kind, trace->threads.items[index].process,
                                      trace->threads.items[index].id);
    }
    free(candidates);
    return tracks;
}

static void add_threads(Builder *builder)
{
    const Model *model = builder->model;
    const Trace *trace = model->trace;
    Candidate *candidates = memory_zeroed(trace->threads.count, sizeof *candidates);
    for (size_t i = 0; i < trace->host.count; i++)
        candidates[trace->host.items[i].thread].events += model_counts(model, &model->host[i]);
    builder->thread_tracks = add_tracks(builder, TRACK_THREAD, candidates, trace->threads.count);
    builder->depths = memory_new(trace->host.count, sizeof *builder->depths);
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        builder->depths[i] = NO_DEPTH;
        if (model_counts(model, &model->host[i]))
            builder->depths[i] = place_event(builder->timeline, builder->thread_tracks[event->thread],
                                             slice_of(event->start_ns, event->end_ns, i));
    }
}

static void add_streams(const Builder *builder, size_t timed_count)
{
    const Model *model = builder->model;
    const Trace *trace = model->trace;
    Candidate *candidates = memory_zeroed(trace->streams.count, sizeof *candidates);
    for (size_t i = 0; i < timed_count; i++)
        candidates[trace->device.items[i].stream].events += model_counts(model, &model->device[i]);
    uint32_t *tracks = add_tracks(builder, TRACK_STREAM, candidates, trace->streams.count);
    for (size_t i = 0; i < timed_count; i++) {
        if (!model_counts(model, &model->device[i]))
            continue;
        const DeviceEvent *event = &trace->device.items[i];
        Slice slice = slice_of(event->start_ns, event->end_ns, i);
        uint32_t launch = model->device[i].launch;
        if (launch != NONE && builder->depths[launch] != NO_DEPTH) {
            const HostEvent *call = &trace->host.items[launch];
            const Track *thread = &builder->timeline->tracks.items[builder->thread_tracks[call->thread]];
            slice.launch_row = thread->rows.items[builder->depths[launch]];
            slice.launch_ns = call->start_ns;
        }
        place_event(builder->timeline, tracks[event->stream], slice);
    }
    free(tracks);
}

static void add_path(Timeline *timeline, uint32_t track, HostCursors *cursors, uint32_t step)
{
    Path path = {0};
    path_find(&path, cursors, path_span_of_step(cursors->graph, step));
    ARRAY_FOR_EACH (segment, &path)
        place(timeline, track,
              slice_of(segment->start_ns, segment->end_ns,
                       path_name(cursors->graph->model, segment) * PART_COUNT + segment->part));
    array_free(&path);
}

static void add_steps_phases_and_path(Timeline *timeline, const Graph *graph)
{
    const Model *model = graph->model;
    uint32_t steps = add_track(timeline, TRACK_STEPS, 0, 0);
    uint32_t phases = add_track(timeline, TRACK_PHASES, 0, 0);
    uint32_t path = add_track(timeline, TRACK_PATH, 0, 0);
    HostCursors cursors = host_cursors_new(graph);
    if (model->steps.count == 0 && model->whole_run)
        add_path(timeline, path, &cursors, NONE);
    for (size_t i = 0; i < model->steps.count; i++) {
        const Step *step = &model->steps.items[i];
        if (step->selected) {
            place(timeline, steps, slice_of(step->start_ns, step->end_ns, i));
            add_path(timeline, path, &cursors, i);
        }
    }
    host_cursors_free(&cursors);
    ARRAY_FOR_EACH (phase, &model->phases)
        if (model_counts(model, phase))
            place(timeline, phases, slice_of(phase->start_ns, phase->end_ns, phase->phase));
}

static void add_pauses(Timeline *timeline, const Model *model)
{
    uint32_t track = add_track(timeline, TRACK_PAUSES, 0, 0);
    ARRAY_FOR_EACH (pause, &model->trace->pauses)
        if (pause->start_ns >= timeline->start_ns && pause->end_ns <= timeline->end_ns)
            place(timeline, track,
                  slice_of(pause->start_ns, pause->end_ns, trace_waits_in(model->trace, *pause)));
}

static void keep_middle_step_detailed(Timeline *timeline, const Model *model)
{
    size_t selected = 0, passed = 0;
    ARRAY_FOR_EACH (step, &model->steps)
        selected += step->selected;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (step->selected && passed++ == selected / 2) {
            timeline->middle_step = step_label(step->round, step->number);
            timeline->slices.detailed = (Range){step->start_ns, step->start_ns + step->wall_ns};
        }
    }
}

Range timeline_span_of_steps(const Model *model)
{
    Range span = {INT64_MAX, INT64_MIN};
    ARRAY_FOR_EACH (step, &model->steps) {
        if (step->selected) {
            span.start_ns = value_min(span.start_ns, step->start_ns);
            span.end_ns = value_max(span.end_ns, value_max(step->end_ns, step->start_ns + step->wall_ns));
        }
    }
    return span.end_ns < span.start_ns ? (Range){model->start_ns, model->end_ns} : span;
}

Range timeline_span(const Model *model)
{
    return model->whole_run ? (Range){model->start_ns, model->end_ns} : timeline_span_of_steps(model);
}

Timeline timeline_make(const Graph *graph, size_t most_slices)
{
    const Model *model = graph->model;
    Range span = timeline_span(model);
    Timeline timeline = {.start_ns = span.start_ns, .end_ns = span.end_ns, .slices.most = most_slices};
    keep_middle_step_detailed(&timeline, model);
    Builder builder = {.timeline = &timeline, .model = model};
    add_threads(&builder);
    add_streams(&builder, graph->timed_count);
    add_steps_phases_and_path(&timeline, graph);
    add_pauses(&timeline, model);
    free(builder.thread_tracks);
    free(builder.depths);
    labels_resolve(&timeline, model);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    ARRAY_FOR_EACH (track, &timeline->tracks)
        array_free(&track->rows);
    array_free(&timeline->tracks);
    slices_free(&timeline->slices);
    array_free(&timeline->labels);
    names_free(&timeline->texts);
}
