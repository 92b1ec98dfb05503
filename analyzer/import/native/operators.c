#include "import/native/operators.h"

static void close_from(Operators *operators, HostEvent *events, size_t depth)
{
    while (operators->depth > depth) {
        const OpenOperator *open = &operators->open[--operators->depth];
        const HostEvent *last = &events[open->last_call];
        events[open->event].end_ns = value_max(last->end_ns, events[open->event].start_ns);
        if (last->flags & HOST_UNFINISHED)
            *array_push(&operators->awaiting_last_call) = *open;
    }
}

void operators_cut(Operators *operators, HostEvent *events)
{
    close_from(operators, events, 0);
}

void operators_begin_thread(Operators *operators, HostEvent *events, uint32_t thread)
{
    operators_cut(operators, events);
    operators->thread = thread;
    operators->range_ends.count = 0;
    operators->named_start_ns = operators->named_end_ns = 0;
}

/* Returns whether any had ended. */
static bool leave_ranges(Operators *operators, int64_t now_ns)
{
    size_t before = operators->range_ends.count;
    while (operators->range_ends.count &&
           operators->range_ends.items[operators->range_ends.count - 1] <= now_ns)
        operators->range_ends.count--;
    return operators->range_ends.count < before;
}

void operators_meet_range(Operators *operators, HostEvent *events, const HostEvent *range, bool begins)
{
    if (begins) {
        operators_cut(operators, events);
        leave_ranges(operators, range->start_ns);
    }
    bool open = range->flags & HOST_UNFINISHED;
    if (!open)
        *array_push(&operators->range_ends) = range->end_ns;
    bool outermost =
        range->start_ns >= operators->named_end_ns || range->start_ns == operators->named_start_ns;
    if (outermost && (range->type == EVENT_OPERATOR || range->type == EVENT_COMMUNICATION)) {
        operators->named_start_ns = range->start_ns;
        operators->named_end_ns = open ? INT64_MAX : range->end_ns;
    }
}

/* An invocation goes on while its caller stays at one call, and until it comes back to its own first call. */
static size_t continuing_depth(const Operators *operators, const HostEvent *events, const OwnFrame *frames,
                               size_t count)
{
    size_t depth = 0;
    for (; depth < operators->depth && depth < count; depth++) {
        const OpenOperator *open = &operators->open[depth];
        if (events[open->event].name != frames[depth].function)
            break;
        /* Inlined functions share a site with their caller, so the innermost that has it is the one that
         * moved. */
        bool same_site = open->site == frames[depth].site;
        if (same_site && depth + 1 < count)
            continue;
        if (frames[depth].site == open->first_site)
            break;
        bool callee_inlined = depth + 1 < count && frames[depth + 1].site == frames[depth].site &&
                              depth + 1 < operators->depth && operators->open[depth + 1].site == open->site;
        if (!callee_inlined)
            return depth + 1;
    }
    return depth;
}

void operators_enclose(Operators *operators, HostEvents *events, int64_t start_ns, const OwnFrame *frames,
                       size_t count)
{
    bool range_ended = leave_ranges(operators, start_ns);
    close_from(operators, events->items,
               range_ended ? 0 : continuing_depth(operators, events->items, frames, count));
    EventType type = start_ns < operators->named_end_ns ? EVENT_OPERATOR_INNER : EVENT_OPERATOR;
    for (; operators->depth < count; operators->depth++) {
        const OwnFrame *frame = &frames[operators->depth];
        operators->open[operators->depth] = (OpenOperator){.event = events->count, .first_site = frame->site};
        *array_push(events) = (HostEvent){.start_ns = start_ns,
                                          .name = frame->function,
                                          .detail = frame->detail,
                                          .thread = operators->thread,
                                          .type = type};
    }
    for (size_t i = 0; i < count; i++) {
        operators->open[i].site = frames[i].site;
        operators->open[i].last_call = events->count;
    }
}

void operators_finish(Operators *operators, HostEvent *events)
{
    operators_cut(operators, events);
    ARRAY_FOR_EACH (waiting, &operators->awaiting_last_call)
        events[waiting->event].end_ns =
            value_max(events[waiting->last_call].end_ns, events[waiting->event].start_ns);
    array_free(&operators->awaiting_last_call);
    array_free(&operators->range_ends);
}
