#include "import/native/operators.h"

static void close_from(Operators *operators, HostEvent *events, size_t depth)
{
    while (operators->depth > depth) {
        const OpenOperator *open = &operators->open[--operators->depth];
        const HostEvent *last = &events[open->last_call];
        int64_t least_ns = open->least_end_ns == INT64_MAX ? UNKNOWN : open->least_end_ns;
        events[open->event].end_ns =
            value_max(value_max(last->end_ns, least_ns), events[open->event].start_ns);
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
    operators->library_range = (Range){0};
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

/* A range that is still open when a chunk ends has another record, with its end, in a later chunk. */
void operators_add_library_range(Operators *operators, const HostEvent *range)
{
    Range *known = &operators->library_range;
    bool is_repeated = range->start_ns == known->start_ns;
    if (!is_repeated && range->start_ns < known->end_ns)
        return;
    *known = (Range){range->start_ns, range->flags & HOST_UNFINISHED ? INT64_MAX : range->end_ns};
    operators->library_range_is_new |= !is_repeated;
    for (size_t i = 0; !operators->library_range_is_new && i < operators->depth; i++)
        operators->open[i].least_end_ns = known->end_ns;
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

/* A library's inner frames are not kept, so its entry point is at one instruction for all its calls. It
 * continues while the same line calls it, until the whole stack is that of its first call. */
static bool library_continues(const OpenOperator *open, const StackTables *stacks, uint32_t site,
                              CallPath path)
{
    const StackFrame *before = stack_tables_user_frame(stacks, open->latest_site),
                     *now = stack_tables_user_frame(stacks, site);
    return open->first_path != path.first && before && now && before->file == now->file &&
           before->line == now->line && before->function == now->function &&
           (now->line > 0 || before->address == now->address);
}

/* Returns how many of the open operators continue at a call with this stack. */
static size_t continuing_depth(const Operators *operators, const StackTables *stacks, const uint32_t *sites,
                               CallPath path)
{
    size_t depth = 0, count = path.count;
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
        if (!has_callee && !stack_tables_frame_at(stacks, sites[depth])->is_user_code &&
            stack_tables_user_frame(stacks, sites[depth]))
            return depth + library_continues(open, stacks, sites[depth], path);
        if (is_same_instruction(stacks, open->first_site, sites[depth]))
            break;
        if (!has_inlined_callee(operators, stacks, sites, count, depth))
            return depth + 1;
    }
    return depth;
}

static void hold_library_range(Operators *operators, HostEvent *events)
{
    for (OpenOperator *open = operators->open; open < operators->open + operators->depth; open++) {
        events[open->event].start_ns =
            value_min(events[open->event].start_ns, operators->library_range.start_ns);
        open->least_end_ns = operators->library_range.end_ns;
    }
    operators->library_range_is_new = false;
}

void operators_add_call(Operators *operators, HostEvents *events, int64_t start_ns, const StackTables *stacks,
                        const CallPaths *paths, CallPath path)
{
    const uint32_t *sites = path.count ? paths->call_sites.items + path.first : NULL;
    bool range_ended = leave_ranges(operators, start_ns);
    bool in_library = start_ns < operators->library_range.end_ns,
         enters = in_library && operators->library_range_is_new;
    if (in_library && !enters && operators->depth > 0) {
        for (size_t i = 0; i < operators->depth; i++)
            operators->open[i].last_call = events->count;
        return;
    }
    close_from(operators, events->items, range_ended ? 0 : continuing_depth(operators, stacks, sites, path));
    EventType type = start_ns < operators->named_end_ns ? EVENT_OPERATOR_INNER : EVENT_OPERATOR;
    for (; operators->depth < path.count; operators->depth++) {
        uint32_t site = sites[operators->depth];
        operators->open[operators->depth] = (OpenOperator){
            .event = events->count, .first_site = site, .first_path = path.first, .least_end_ns = UNKNOWN};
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
    if (enters && path.count > 0)
        hold_library_range(operators, events->items);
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
