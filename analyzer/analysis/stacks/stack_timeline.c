#include "analysis/stacks/stack_timeline.h"

#include "base/sorted.h"

#include <stdlib.h>

enum {
    LONGEST_GUESSED_GAP_NS = 1000000
};

static void add_span(ThreadTimeline *thread, StackSpan span)
{
    StackSpan *last = thread->spans.count ? &thread->spans.items[thread->spans.count - 1] : NULL;
    span.start_ns = last ? value_max(span.start_ns, last->end_ns) : span.start_ns;
    if (span.call_site == NONE || span.end_ns <= span.start_ns)
        return;
    if (last && last->end_ns == span.start_ns && last->call_site == span.call_site && last->leaf == span.leaf)
        last->end_ns = span.end_ns;
    else
        *array_push(&thread->spans) = span;
}

/* A timeline from calls. */

typedef struct {
    ARRAY(StackSpan) open; /* innermost last */
    int64_t time_ns;       /* the spans up to this time have been added */
} CallCursor;

static void add_open_calls(ThreadTimeline *thread, CallCursor *cursor, int64_t until_ns)
{
    for (; cursor->open.count > 0; cursor->open.count--) {
        StackSpan call = cursor->open.items[cursor->open.count - 1];
        int64_t end_ns = value_min(call.end_ns, until_ns);
        add_span(thread, (StackSpan){cursor->time_ns, end_ns, call.call_site, call.leaf});
        cursor->time_ns = value_max(cursor->time_ns, end_ns);
        if (call.end_ns > until_ns)
            break;
    }
    cursor->time_ns = until_ns;
}

static bool is_leaf(const Model *model, uint32_t index)
{
    const HostEvent *event = &model->trace->host.items[index];
    Mark mark = model_name_kind(model, event->name).mark;
    if (event->type == EVENT_PYTHON)
        return mark != MARK_NONE && mark != MARK_SAMPLING && mark != MARK_SCHEDULING;
    return (event->type == EVENT_OPERATOR || event->type == EVENT_RUNTIME) &&
           !model_is_aten(model, model_operator_above(model, index));
}

static void follow_calls(StackTimeline *timeline)
{
    const Model *model = timeline->model;
    CallCursor *cursors = memory_zeroed(model->trace->threads.count, sizeof *cursors);
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t call_site = model->call_sites[i];
        bool is_call = node->parent == NONE || call_site != model->call_sites[node->parent];
        if (call_site == NONE || !(is_call || is_leaf(model, i)))
            continue;
        CallCursor *cursor = &cursors[event->thread];
        add_open_calls(&timeline->threads[event->thread], cursor, event->start_ns);
        *array_push(&cursor->open) =
            (StackSpan){event->start_ns, event->end_ns, call_site, is_call ? NO_NAME : event->name};
    }
    for (size_t thread = 0; thread < model->trace->threads.count; thread++) {
        add_open_calls(&timeline->threads[thread], &cursors[thread], INT64_MAX);
        array_free(&cursors[thread].open);
    }
    free(cursors);
}

/* A timeline from exact lines and samples. */

typedef struct {
    int64_t time_ns; /* the spans up to this time have been added */
    uint32_t last_site;
    size_t next_sample;
    /* An operator that may call back into Python is sampled like a gap. Where it has no samples, this span
     * stands in for them. */
    StackSpan enclosing;
} GapCursor;

typedef struct {
    StackTimeline *timeline;
    GapCursor *cursors;
    IdMap sampled_gaps; /* from a kind of gap to the call site of its last sample */
    bool only_learns;   /* The first pass only fills `sampled_gaps`, for the gaps before the first sample. */
} GapFiller;

static void add_gap_span(GapFiller *filler, uint32_t thread, int64_t until_ns, uint32_t call_site)
{
    GapCursor *cursor = &filler->cursors[thread];
    const StackSpan *enclosing = &cursor->enclosing;
    NameId leaf =
        until_ns <= enclosing->end_ns && call_site == enclosing->call_site ? enclosing->leaf : NO_NAME;
    if (!filler->only_learns)
        add_span(&filler->timeline->threads[thread], (StackSpan){cursor->time_ns, until_ns, call_site, leaf});
    cursor->time_ns = value_max(cursor->time_ns, until_ns);
}

/* Each sample reaches halfway to the next one, or to the end of the gap if the next lies beyond it. Returns
 * the call site of the gap's last sample, or NONE. */
static uint32_t add_samples(GapFiller *filler, uint32_t thread, int64_t end_ns)
{
    GapCursor *cursor = &filler->cursors[thread];
    const StackSample *const *samples = filler->timeline->threads[thread].samples.items;
    size_t count = filler->timeline->threads[thread].samples.count, i = cursor->next_sample;
    while (i < count && samples[i]->end_ns <= cursor->time_ns)
        i++;
    uint32_t last_site = NONE;
    for (; i < count && samples[i]->time_ns < end_ns; i++) {
        int64_t until_ns = samples[i]->end_ns;
        if (i + 1 < count && samples[i + 1]->start_ns == until_ns)
            until_ns = samples[i + 1]->time_ns < end_ns ? until_ns + (samples[i + 1]->time_ns - until_ns) / 2
                                                        : end_ns;
        add_gap_span(filler, thread, value_min(samples[i]->start_ns, end_ns), NONE);
        add_gap_span(filler, thread, value_min(until_ns, end_ns), last_site = samples[i]->call_site);
        if (samples[i]->end_ns > end_ns)
            break;
    }
    cursor->next_sample = i;
    return last_site;
}

/* Gaps are of one kind if their lengths are within the same power of four. */
static void fill_gap(GapFiller *filler, uint32_t thread, int64_t end_ns, uint32_t next_site, bool is_enclosed)
{
    GapCursor *cursor = &filler->cursors[thread];
    if (end_ns <= cursor->time_ns)
        return;
    uint64_t length_ns = (uint64_t)end_ns - (uint64_t)cursor->time_ns;
    uint64_t lines = (uint64_t)cursor->last_site << 32 | next_site;
    uint64_t kind = (__builtin_clzll(length_ns) & ~1) | is_enclosed;
    uint32_t sampled = add_samples(filler, thread, end_ns);
    if (sampled != NONE) {
        *id_map_at(&filler->sampled_gaps, lines, kind) = sampled;
    } else if (!filler->only_learns && cursor->last_site != NONE && next_site != NONE) {
        sampled = id_map_get(&filler->sampled_gaps, lines, kind);
        bool may_guess = is_enclosed || length_ns <= LONGEST_GUESSED_GAP_NS;
        add_gap_span(filler, thread, end_ns, sampled == NONE && may_guess ? next_site : sampled);
    }
    cursor->time_ns = end_ns;
}

static void fill_until(GapFiller *filler, uint32_t thread, int64_t end_ns, uint32_t next_site)
{
    const StackSpan *enclosing = &filler->cursors[thread].enclosing;
    fill_gap(filler, thread, value_min(end_ns, enclosing->end_ns), enclosing->call_site, true);
    fill_gap(filler, thread, end_ns, next_site, false);
}

static void add_located_event(GapFiller *filler, const HostEvent *event, uint32_t call_site)
{
    const Model *model = filler->timeline->model;
    GapCursor *cursor = &filler->cursors[event->thread];
    bool is_exact = event->type == EVENT_RUNTIME || model_name_is(model, event->name, NAME_ATEN) ||
                    model_name_kind(model, event->name).mark == MARK_COLLECTION;
    if (event->start_ns < cursor->time_ns ||
        !(is_exact || event->type == EVENT_OPERATOR || event->type == EVENT_BACKWARD))
        return;
    fill_until(filler, event->thread, event->start_ns, call_site);
    StackSpan span = {event->start_ns, event->end_ns, call_site, event->name};
    cursor->last_site = call_site;
    if (is_exact && !filler->only_learns)
        add_span(&filler->timeline->threads[event->thread], span);
    if (is_exact)
        cursor->time_ns = span.end_ns;
    else if (span.end_ns > cursor->enclosing.end_ns)
        cursor->enclosing = span;
}

static void fill_gaps(GapFiller *filler)
{
    const Trace *trace = filler->timeline->model->trace;
    for (size_t thread = 0; thread < trace->threads.count; thread++)
        filler->cursors[thread] =
            (GapCursor){.time_ns = -TIME_LIMIT_NS, .last_site = NONE, .enclosing.end_ns = -TIME_LIMIT_NS};
    ARRAY_FOR_EACH (event, &trace->host) {
        uint32_t call_site = trace_call_site_of(trace, event);
        if (call_site != NONE && stack_frame_is_python(stack_tables_frame_at(&trace->stacks, call_site)))
            add_located_event(filler, event, call_site);
    }
    for (size_t thread = 0; thread < trace->threads.count; thread++)
        fill_until(filler, thread, TIME_LIMIT_NS, NONE);
}

static void follow_samples(StackTimeline *timeline)
{
    const Trace *trace = timeline->model->trace;
    ARRAY_FOR_EACH (sample, &trace->stacks.samples)
        *array_push(&timeline->threads[sample->thread].samples) = sample;
    GapFiller filler = {timeline, memory_new(trace->threads.count, sizeof(GapCursor)), .only_learns = true};
    fill_gaps(&filler);
    filler.only_learns = false;
    fill_gaps(&filler);
    id_map_free(&filler.sampled_gaps);
    free(filler.cursors);
}

/* Every look-up asks each thread of a team, so only this many join the leader. */
enum {
    MOST_TEAM_THREADS = 16
};

static void link_teams(StackTimeline *timeline, const Graph *graph)
{
    size_t count = timeline->model->trace->threads.count;
    ThreadTimeline *threads = timeline->threads;
    uint32_t *sizes = memory_zeroed(count, sizeof *sizes);
    for (uint32_t thread = 0; thread < count; thread++)
        threads[thread].next_in_team = NONE;
    for (uint32_t thread = 0; thread < count; thread++) {
        uint32_t leader = graph->teams[thread];
        if (!graph_leads(graph, leader, thread) && threads[thread].spans.count > 0 &&
            sizes[leader]++ < MOST_TEAM_THREADS) {
            threads[thread].next_in_team = threads[leader].next_in_team;
            threads[leader].next_in_team = thread;
        }
    }
    free(sizes);
}

StackTimeline *stack_timeline_new(const Graph *graph)
{
    const Model *model = graph->model;
    if (!model->call_sites)
        return NULL;
    StackTimeline *timeline = memory_new(1, sizeof *timeline);
    *timeline = (StackTimeline){model, memory_zeroed(model->trace->threads.count, sizeof(ThreadTimeline)),
                                graph->teams};
    (model->trace->stacks.python_frames.count > 0 ? follow_calls : follow_samples)(timeline);
    link_teams(timeline, graph);
    return timeline;
}

void stack_timeline_free(StackTimeline *timeline)
{
    if (!timeline)
        return;
    for (size_t thread = 0; thread < timeline->model->trace->threads.count; thread++) {
        array_free(&timeline->threads[thread].spans);
        array_free(&timeline->threads[thread].samples);
    }
    free(timeline->threads);
    free(timeline);
}

static const StackSpan *span_at(const ThreadTimeline *thread, int64_t time_ns, int64_t *until_ns)
{
    size_t ended = SORTED_COUNT_UNTIL(&thread->spans, end_ns, time_ns);
    if (ended == thread->spans.count)
        return NULL;
    const StackSpan *span = &thread->spans.items[ended];
    *until_ns = value_min(*until_ns, span->start_ns > time_ns ? span->start_ns : span->end_ns);
    return span->start_ns > time_ns ? NULL : span;
}

/* The threads that serve a model are one team, and the one whose step started last leads it for the time. */
static uint32_t leader_at(const StackTimeline *timeline, uint32_t team, int64_t time_ns, int64_t *until_ns)
{
    const Model *model = timeline->model;
    if (!model->serving)
        return team;
    size_t started = SORTED_COUNT_UNTIL(&model->steps, start_ns, time_ns);
    if (started < model->steps.count)
        *until_ns = value_min(*until_ns, model->steps.items[started].start_ns);
    uint32_t event = started > 0 ? model->steps.items[started - 1].host_event : NONE;
    uint32_t thread = event == NONE ? team : model->trace->host.items[event].thread;
    return timeline->teams[thread] == team ? thread : team;
}

const StackSpan *stack_timeline_at(const StackTimeline *timeline, uint32_t team, int64_t time_ns,
                                   int64_t *until_ns)
{
    if (!timeline || team == NONE)
        return NULL;
    const ThreadTimeline *threads = timeline->threads;
    for (uint32_t thread = threads[team].next_in_team; thread != NONE;
         thread = threads[thread].next_in_team) {
        const StackSpan *span = span_at(&threads[thread], time_ns, until_ns);
        if (span && timeline->model->lines[span->call_site].frame != NONE)
            return span;
    }
    return span_at(&threads[leader_at(timeline, team, time_ns, until_ns)], time_ns, until_ns);
}
