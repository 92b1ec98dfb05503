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

void operators_close_all(Operators *operators, HostEvent *events)
{
    close_from(operators, events, 0);
}

void operators_begin_thread(Operators *operators, HostEvent *events, uint32_t thread)
{
    operators_close_all(operators, events);
    operators->thread = thread;
    operators->range_ends.count = 0;
    operators->named_start_ns = operators->named_end_ns = 0;
}

/* Forgets the ranges that have ended by this time. Returns whether there were any. */
static bool leave_ranges(Operators *operators, int64_t now_ns)
{
    size_t before = operators->range_ends.count;
    while (operators->range_ends.count &&
           operators->range_ends.items[operators->range_ends.count - 1] <= now_ns)
        operators->range_ends.count--;
    return operators->range_ends.count < before;
}

void operators_add_range(Operators *operators, HostEvent *events, const HostEvent *range, bool begins)
{
    if (begins) {
        operators_close_all(operators, events);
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

static bool is_same_instruction(const StackTables *stacks, uint32_t site, uint32_t other_site)
{
    const StackFrame *a = stack_tables_frame_at(stacks, site), *b = stack_tables_frame_at(stacks, other_site);
    return a->address == b->address && a->binary == b->binary;
}

/* Whether the function at `depth` has the next one inlined into it, both in the open operators and in the new
 * stack. The two share one instruction, so a change of instruction counts for the inner function only. */
static bool has_inlined_callee(const Operators *operators, const StackTables *stacks, const uint32_t *sites,
                               size_t count, size_t depth)
{
    const OpenOperator *open = &operators->open[depth];
    return depth + 1 < count && depth + 1 < operators->depth &&
           is_same_instruction(stacks, sites[depth], sites[depth + 1]) &&
           is_same_instruction(stacks, open[0].latest_site, open[1].latest_site);
}

/* Returns how many of the open operators continue at a call with this stack. */
static size_t continuing_depth(const Operators *operators, const StackTables *stacks, const uint32_t *sites,
                               size_t count)
{
    size_t depth = 0;
    for (; depth < operators->depth && depth < count; depth++) {
        const OpenOperator *open = &operators->open[depth];
        bool has_callee = depth + 1 < count;
        if (has_callee && open->latest_site == sites[depth])
            continue;
        if (stack_tables_frame_at(stacks, open->latest_site)->function !=
            stack_tables_frame_at(stacks, sites[depth])->function)
            break;
        if (has_callee && is_same_instruction(stacks, open->latest_site, sites[depth]))
            continue;
        if (is_same_instruction(stacks, open->first_site, sites[depth]))
            break;
        if (!has_inlined_callee(operators, stacks, sites, count, depth))
            return depth + 1;
    }
    return depth;
}

void operators_add_call(Operators *operators, HostEvents *events, int64_t start_ns, const StackTables *stacks,
                        const CallPaths *paths, CallPath path)
{
    const uint32_t *sites = path.count ? paths->call_sites.items + path.first : NULL;
    bool range_ended = leave_ranges(operators, start_ns);
    close_from(operators, events->items,
               range_ended ? 0 : continuing_depth(operators, stacks, sites, path.count));
    EventType type = start_ns < operators->named_end_ns ? EVENT_OPERATOR_INNER : EVENT_OPERATOR;
    for (; operators->depth < path.count; operators->depth++) {
        uint32_t site = sites[operators->depth];
        operators->open[operators->depth] = (OpenOperator){.event = events->count, .first_site = site};
        *array_push(events) = (HostEvent){.start_ns = start_ns,
                                          .name = stack_tables_frame_at(stacks, site)->function,
                                          .detail = paths->details.items[site],
                                          .thread = operators->thread,
                                          .type = type};
    }
    for (size_t i = 0; i < path.count; i++) {
        operators->open[i].latest_site = sites[i];
        operators->open[i].last_call = events->count;
    }
}

void operators_finish(Operators *operators, HostEvent *events)
{
    operators_close_all(operators, events);
    ARRAY_FOR_EACH (waiting, &operators->awaiting_last_call)
        events[waiting->event].end_ns =
            value_max(events[waiting->last_call].end_ns, events[waiting->event].start_ns);
    array_free(&operators->awaiting_last_call);
    array_free(&operators->range_ends);
}
