#include "model/step_boundaries.h"

#include "model/name_kinds.h"
#include "model/pauses.h"

#include <stdlib.h>

/* An event that starts in the gap after a step. */
typedef struct {
    const HostEvent *event;
    uint32_t step;
    bool reads_result;
} GapEvent;

typedef ARRAY(GapEvent) GapEvents;

/* A slice of GapEvents. */
typedef struct {
    const GapEvent *first, *end;
} Gap;

static int by_step_and_start(const void *left, const void *right)
{
    const GapEvent *a = left, *b = right;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    int order = value_order(&a->event->start_ns, &b->event->start_ns);
    return order ? order : (a->event > b->event) - (a->event < b->event);
}

/* Lists the events of all gaps, sorted by step and start. A gap also gets the first event of the next
 * step, which shows how that step begins. */
static GapEvents list_gap_events(const FoundSteps *steps, const Trace *trace, size_t first_event)
{
    GapEvents gaps = {0};
    bool *has_first_event = memory_zeroed(steps->list.count, sizeof *has_first_event);
    for (const HostEvent *event = trace->host.items + first_event;
         event < trace->host.items + trace->host.count; event++) {
        const FoundStep *step = found_step_before(steps, event->thread, event->start_ns + 1);
        if (!step || event->type == EVENT_PYTHON)
            continue;
        uint32_t index = step - steps->list.items;
        if (event->start_ns >= step->end_ns)
            *array_push(&gaps) = (GapEvent){event, index, false};
        else if (!has_first_event[index] && found_step_neighbor(steps, step, -1))
            *array_push(&gaps) = (GapEvent){event, index - 1, false};
        has_first_event[index] = true;
    }
    free(has_first_event);
    if (gaps.count)
        qsort(gaps.items, gaps.count, sizeof(GapEvent), by_step_and_start);
    return gaps;
}

/* An importer has no model, so names have no kinds. `answers` caches 1 + the result for each name. */
static bool reads_results(const Trace *trace, const HostEvent *event, uint8_t answers[])
{
    if (answers[event->name] == 0) {
        NameKind kind = name_kind_of(names_text(&trace->names, event->name), 1U << event->type);
        answers[event->name] = 1 + ((kind.traits & NAME_READS_RESULTS) != 0);
    }
    return answers[event->name] - 1;
}

/* Returns the set of the correlation ids of the process's copies to the device. */
static IdMap uploads_of(const Trace *trace, size_t first_device_event)
{
    IdMap uploads = {0};
    for (size_t i = first_device_event; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        if (event->type == EVENT_MEMCPY && event->direction == DIRECTION_H2D)
            *id_map_at(&uploads, event->correlation, 0) = 0;
    }
    return uploads;
}

/* Marks the events that read results. PyTorch also synchronizes right after a copy to the device, but that
 * copy is the next step's input, so the synchronization is not a read. */
static void mark_reads(GapEvents *gaps, const Trace *trace, size_t first_device_event)
{
    IdMap uploads = uploads_of(trace, first_device_event);
    uint8_t *answers = memory_zeroed(names_limit(&trace->names), 1);
    bool uploaded = false;
    ARRAY_FOR_EACH (gap, gaps) {
        const HostEvent *event = gap->event;
        gap->reads_result =
            event->type == EVENT_EVALUATION || (!uploaded && reads_results(trace, event, answers));
        uploaded = event->correlation && id_map_get(&uploads, event->correlation, 0) != NONE;
    }
    free(answers);
    id_map_free(&uploads);
}

/* Returns the events of the gap that start before this time. It also stops at the capture of a graph. */
static Gap before(Gap gap, int64_t until_ns)
{
    const GapEvent *end = gap.first;
    while (end < gap.end && end->event->start_ns < until_ns && !(end->event->flags & HOST_CAPTURED))
        end++;
    return (Gap){gap.first, end};
}

static bool begins_work(const HostEvent *event)
{
    return event->type == EVENT_DATALOADER || event->type == EVENT_EVALUATION ||
           event->type == EVENT_MODULE || event->type == EVENT_FORWARD;
}

static Gap before_more_work(Gap gap)
{
    const GapEvent *end = gap.first;
    while (end < gap.end && !begins_work(end->event))
        end++;
    return (Gap){gap.first, end};
}

static int64_t last_read_ns(Gap gap, int64_t end_ns)
{
    for (const GapEvent *at = gap.first; at < gap.end; at++)
        end_ns = at->reads_result ? value_max(end_ns, at->event->end_ns) : end_ns;
    return end_ns;
}

/* Returns the start of the first operator or call from `from_ns` on, or of a user's range around it. A
 * range with no such work inside, such as one around logging, does not begin a step. */
static int64_t next_work_ns(Gap gap, int64_t from_ns, int64_t latest_ns)
{
    const GapEvent *work = gap.first;
    while (work < gap.end && (work->event->start_ns < from_ns || work->event->type == EVENT_RANGE))
        work++;
    int64_t work_ns = work < gap.end ? work->event->start_ns : latest_ns;
    for (const GapEvent *range = gap.first; range < work; range++)
        if (range->event->start_ns >= from_ns && range->event->end_ns > work_ns)
            return range->event->start_ns;
    return work_ns;
}

static void divide_gap(FoundStep *step, FoundStep *next, Gap whole)
{
    Gap gap = before(whole, next->start_ns);
    int64_t read_ns = value_min(last_read_ns(gap, step->end_ns), next->start_ns);
    const HostEvent *following = gap.end < whole.end ? gap.end->event : NULL;
    if (following && following->start_ns < next->start_ns)
        step->end_ns = read_ns; /* A graph capture comes next, and it belongs to no step. */
    else if (following && following->type == EVENT_DATALOADER)
        step->end_ns = next->start_ns;
    else
        step->end_ns = next->start_ns = next_work_ns(gap, read_ns, next->start_ns);
}

/* Extends a step that has no successor over the events that repeat `pattern`, which are those that the
 * previous step got from its gap. If `pattern` is NULL, the step ends with its first read. */
static void extend_last_step(FoundStep *step, Gap gap, const Gap *pattern)
{
    gap = before(gap, INT64_MAX);
    if (!pattern)
        gap = before_more_work(gap);
    for (const GapEvent *at = gap.first, *expected = pattern ? pattern->first : NULL; at < gap.end; at++) {
        if (pattern && (expected == pattern->end || expected++->event->name != at->event->name))
            return;
        if (pattern || at->reads_result)
            step->end_ns = value_max(step->end_ns, at->event->end_ns);
        if (!pattern && at->reads_result)
            return;
    }
}

void step_boundaries_adjust(FoundSteps *steps, const Trace *trace, FirstEvents first)
{
    if (steps->cause == KSPAN_AFTER_MARK || steps->cause == KSPAN_AFTER_BACKWARD)
        return;
    GapEvents gaps = list_gap_events(steps, trace, first.host);
    if (gaps.count == 0)
        *array_push(&gaps) = (GapEvent){.step = NONE};
    else
        mark_reads(&gaps, trace, first.device);
    Gap gap = {gaps.items, gaps.items}, previous;
    bool has_previous = false;
    ARRAY_FOR_EACH (step, &steps->list) {
        for (gap.first = gap.end;
             gap.end < gaps.items + gaps.count && gap.end->step == step - steps->list.items;)
            gap.end++;
        FoundStep *next = found_step_neighbor(steps, step, 1);
        bool is_followed = next && next->number == step->number + 1 && next->start_ns >= step->end_ns &&
                           pause_after(trace, step->end_ns) >= next->start_ns;
        if (step->label != NO_NAME)
            is_followed = false; /* serving_steps.h extends it */
        else if (!is_followed)
            extend_last_step(
                step,
                before(gap, value_min(next ? next->start_ns : INT64_MAX, pause_after(trace, step->end_ns))),
                has_previous ? &previous : NULL);
        else if (steps->cause == KSPAN_AFTER_OPTIMIZER)
            divide_gap(step, next, gap);
        else
            step->end_ns = value_min(
                last_read_ns(before_more_work(before(gap, next->start_ns)), step->end_ns), next->start_ns);
        previous = before(gap, step->end_ns);
        has_previous = is_followed;
    }
    array_free(&gaps);
}
