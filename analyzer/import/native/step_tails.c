#include "import/native/step_tails.h"

#include "model/name_kinds.h"

#include <stdlib.h>

/* An event that starts after a step has ended, and before the next one's first fetch or call has. */
typedef struct {
    const HostEvent *event;
    uint32_t step;
    bool reads;
} TailEvent;

typedef ARRAY(TailEvent) TailEvents;

/* Some neighbours in TailEvents. */
typedef struct {
    const TailEvent *first, *end;
} Tail;

static int by_step_and_start(const void *left, const void *right)
{
    const TailEvent *a = left, *b = right;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    int order = value_order(&a->event->start_ns, &b->event->start_ns);
    return order ? order : (a->event > b->event) - (a->event < b->event);
}

/* The first event of the next step is listed too, since it tells how that step begins. */
static TailEvents list_tails(const FoundSteps *steps, const Trace *trace, size_t first_event)
{
    TailEvents tails = {0};
    bool *has_opening = memory_zeroed(steps->list.count, sizeof *has_opening);
    for (const HostEvent *event = trace->host.items + first_event;
         event < trace->host.items + trace->host.count; event++) {
        const FoundStep *step = found_step_before(steps, event->thread, event->start_ns + 1);
        if (!step)
            continue;
        uint32_t index = step - steps->list.items;
        if (event->start_ns >= step->end_ns)
            *array_push(&tails) = (TailEvent){event, index, false};
        else if (!has_opening[index] && found_step_beside(steps, step, -1))
            *array_push(&tails) = (TailEvent){event, index - 1, false};
        has_opening[index] = true;
    }
    free(has_opening);
    if (tails.count)
        qsort(tails.items, tails.count, sizeof(TailEvent), by_step_and_start);
    return tails;
}

/* The model is not built yet, so names have no kinds. `answers` has 1 + the answer for each name seen. */
static bool reads_results(const Trace *trace, const HostEvent *event, uint8_t answers[])
{
    if (answers[event->name] == 0) {
        NameKind kind = name_kind_of(names_text(&trace->names, event->name), 1U << event->type);
        answers[event->name] = 1 + ((kind.traits & NAME_READS_RESULTS) != 0);
    }
    return answers[event->name] - 1;
}

/* PyTorch also synchronizes after a copy to the device, but that is the next step's input and no result. */
static void mark_reads(TailEvents *tails, const Trace *trace)
{
    IdMap uploads = {0};
    ARRAY_FOR_EACH (work, &trace->device)
        if (work->type == EVENT_MEMCPY && work->direction == DIRECTION_H2D)
            *id_map_at(&uploads, trace->streams.items[work->stream].process, work->correlation) = 0;
    uint8_t *answers = memory_zeroed(names_limit(&trace->names), 1);
    bool uploaded = false;
    ARRAY_FOR_EACH (tail, tails) {
        const HostEvent *event = tail->event;
        tail->reads = event->type == EVENT_EVALUATION || (!uploaded && reads_results(trace, event, answers));
        uploaded = event->correlation && id_map_get(&uploads, trace->threads.items[event->thread].process,
                                                    event->correlation) != NONE;
    }
    free(answers);
    id_map_free(&uploads);
}

/* The part before the first event that ends after this time, or that is a graph's capture. */
static Tail before(Tail tail, int64_t until_ns)
{
    const TailEvent *end = tail.first;
    while (end < tail.end && end->event->start_ns < until_ns && !(end->event->flags & HOST_CAPTURED))
        end++;
    return (Tail){tail.first, end};
}

static bool begins_work(const HostEvent *event)
{
    return event->type == EVENT_DATALOADER || event->type == EVENT_EVALUATION ||
           event->type == EVENT_MODULE || event->type == EVENT_FORWARD;
}

static Tail before_more_work(Tail tail)
{
    const TailEvent *end = tail.first;
    while (end < tail.end && !begins_work(end->event))
        end++;
    return (Tail){tail.first, end};
}

static int64_t last_read_ns(Tail tail, int64_t end_ns)
{
    for (const TailEvent *at = tail.first; at < tail.end; at++)
        end_ns = at->reads ? value_max(end_ns, at->event->end_ns) : end_ns;
    return end_ns;
}

/* A range of the user's that holds nothing, such as one around logging, begins no step. */
static int64_t next_work_ns(Tail tail, int64_t from_ns, int64_t latest_ns)
{
    const TailEvent *work = tail.first;
    while (work < tail.end && (work->event->start_ns < from_ns || work->event->type == EVENT_RANGE))
        work++;
    int64_t work_ns = work < tail.end ? work->event->start_ns : latest_ns;
    for (const TailEvent *range = tail.first; range < work; range++)
        if (range->event->start_ns >= from_ns && range->event->end_ns > work_ns)
            return range->event->start_ns;
    return work_ns;
}

static void share_out(FoundStep *step, FoundStep *next, Tail whole)
{
    Tail tail = before(whole, next->start_ns);
    int64_t read_ns = value_min(last_read_ns(tail, step->end_ns), next->start_ns);
    const HostEvent *following = tail.end < whole.end ? tail.end->event : NULL;
    if (following && following->start_ns < next->start_ns)
        step->end_ns = read_ns; /* a capture comes next, and is in no step */
    else if (following && following->type == EVENT_DATALOADER)
        step->end_ns = next->start_ns;
    else
        step->end_ns = next->start_ns = next_work_ns(tail, read_ns, next->start_ns);
}

/* With no step to go by, it ends with the first read. */
static void end_last(FoundStep *step, Tail tail, const Tail *model)
{
    tail = before(tail, INT64_MAX);
    if (!model)
        tail = before_more_work(tail);
    for (const TailEvent *at = tail.first, *like = model ? model->first : NULL; at < tail.end; at++) {
        if (model && (like == model->end || like++->event->name != at->event->name))
            return;
        if (model || at->reads)
            step->end_ns = value_max(step->end_ns, at->event->end_ns);
        if (!model && at->reads)
            return;
    }
}

void step_tails_add(FoundSteps *steps, const Trace *trace, size_t first_event)
{
    if (steps->cause == KSPAN_AFTER_MARK || steps->cause == KSPAN_AFTER_BACKWARD)
        return;
    TailEvents tails = list_tails(steps, trace, first_event);
    if (tails.count == 0)
        *array_push(&tails) = (TailEvent){.step = NONE};
    else
        mark_reads(&tails, trace);
    Tail tail = {tails.items, tails.items}, previous;
    bool has_previous = false;
    ARRAY_FOR_EACH (step, &steps->list) {
        for (tail.first = tail.end;
             tail.end < tails.items + tails.count && tail.end->step == step - steps->list.items;)
            tail.end++;
        FoundStep *next = found_step_beside(steps, step, 1);
        bool is_followed = next && next->number == step->number + 1 && next->start_ns >= step->end_ns;
        if (!is_followed)
            end_last(step, before(tail, next ? next->start_ns : INT64_MAX), has_previous ? &previous : NULL);
        else if (steps->cause == KSPAN_AFTER_OPTIMIZER)
            share_out(step, next, tail);
        else
            step->end_ns = value_min(
                last_read_ns(before_more_work(before(tail, next->start_ns)), step->end_ns), next->start_ns);
        previous = before(tail, step->end_ns);
        has_previous = is_followed;
    }
    array_free(&tails);
}
