/* Limits a process's host events to the time that was recorded and kept.
 *
 * For example, --keep-last has kept the time from 100 on, and --keep-slow has saved 40 to 50:
 *
 *     range "epoch"     0..130    becomes two ranges, 40..50 and 100..130
 *     range "step 9"    98..104   is only a part of a step, so it is set aside
 *     operator "mm"     10..12    is set aside; a graph that was captured in it still gets its name
 *
 * Events that are set aside are the trace's background. */
#include "import/native/host_parser.h"
#include "internal_step_names.h"

#include <stdlib.h>

enum {
    LEAST_STALLED_NS = 20000000,
    LEAST_STALLED_DIVISOR = 100
};

static bool is_step(const Trace *trace, const HostEvent *event)
{
    return event->type == EVENT_STEP ||
           (event->type == EVENT_RANGE && kspan_is_step_name(names_text(&trace->names, event->name)));
}

/* The stop of a detached range may have been overwritten, and so may the end of a call that was carried. */
static void set_aside(Trace *trace, HostEvent *event)
{
    *array_push(&trace->background) = event->start_ns;
    event->flags &= ~HOST_UNFINISHED;
}

static void split_at_gaps(HostParser *parser, uint32_t index, const RangeSet *kept, size_t first)
{
    HostEvent whole = parser->events.items[index];
    for (size_t i = first; i < kept->count && (i == first || kept->items[i].start_ns < whole.end_ns); i++) {
        HostEvent *part = i == first ? &parser->events.items[index] : array_push(&parser->events);
        Range time = range_common(kept->items[i], (Range){whole.start_ns, whole.end_ns});
        *part = whole;
        part->start_ns = time.start_ns;
        part->end_ns = time.end_ns;
        part->flags &= time.end_ns < whole.end_ns ? ~HOST_UNFINISHED : ~0;
        part->correlation = i == first ? part->correlation : 0;
    }
}

static void cut_to(HostParser *parser, const RangeSet *kept)
{
    Trace *trace = parser->import->trace;
    for (size_t i = trace->host.count, end = parser->events.count; i < end; i++) {
        HostEvent *event = &parser->events.items[i];
        if (event->start_ns >= kept->items[kept->count - 1].start_ns)
            continue;
        size_t first = range_set_first_after(kept, event->start_ns);
        Range time = kept->items[first];
        if (event->start_ns >= time.start_ns && event->end_ns <= time.end_ns)
            continue;
        bool lacks_stop = event->flags & HOST_UNFINISHED && event->flags & HOST_MAY_CROSS;
        if (lacks_stop)
            event->end_ns = event->start_ns;
        if (event->end_ns <= time.start_ns || (is_step(trace, event) && !(event->flags & HOST_UNFINISHED)))
            set_aside(trace, event);
        else
            split_at_gaps(parser, i, kept, first);
    }
}

/* A function that was made from the stacks of captured calls may go on in the window. */
static void start_in_windows(HostParser *parser, const RangeSet *windows)
{
    Trace *trace = parser->import->trace;
    ARRAY_FOR_EACH (index, &parser->background) {
        int64_t start_ns = parser->events.items[*index].start_ns;
        size_t next = range_set_first_after(windows, start_ns);
        for (uint32_t i = *index; i-- > trace->host.count && parser->events.items[i].start_ns == start_ns;)
            if (next < windows->count && parser->events.items[i].end_ns > windows->items[next].start_ns)
                parser->events.items[i].start_ns = value_max(start_ns, windows->items[next].start_ns);
    }
}

/* A few short stalls are part of what recording costs. */
static void add_stalls(HostParser *parser, const RangeSet *recorded)
{
    Trace *trace = parser->import->trace;
    int64_t recorded_ns = range_set_within(recorded, trace->stretch.cut.start_ns, trace->stretch.cut.end_ns);
    int64_t stalled_ns = 0, least_ns = value_max(recorded_ns / LEAST_STALLED_DIVISOR, LEAST_STALLED_NS);
    ARRAY_FOR_EACH (stall, &parser->stalls)
        stalled_ns = value_add(stalled_ns, stall->end_ns - stall->start_ns);
    for (size_t i = 0; stalled_ns >= least_ns && i < parser->stalls.count; i++) {
        *array_push(&parser->events) = parser->stalls.items[i];
        trace_count_at(trace, HEALTH_RECORDER_STALLS, parser->stalls.items[i].start_ns, 1);
    }
}

void host_parser_keep_recorded_part(HostParser *parser)
{
    FileImport *import = parser->import;
    RangeSet kept = {0};
    ARRAY_FOR_EACH (range, &import->kept)
        range_set_add(&kept, range->start_ns + (int64_t)import->clock_offset_ns,
                      range->end_ns == TIME_LIMIT_NS ? TIME_LIMIT_NS
                                                     : range->end_ns + (int64_t)import->clock_offset_ns);
    uint64_t start_ns = import->file->header.start_ns;
    Range life = {start_ns < import->time_limit_ns ? start_ns + import->clock_offset_ns : 0, import->last_ns};
    windows_add(&import->recorded, &import->window_changes, life);
    start_in_windows(parser, &import->recorded);
    ARRAY_FOR_EACH (index, &parser->background)
        set_aside(import->trace, &parser->events.items[*index]);
    if (import->kept_from_ns) {
        range_set_keep(&import->recorded, &kept);
        cut_to(parser, &kept);
    }
    add_stalls(parser, &import->recorded);
    host_parser_add_older_memory(parser, &import->recorded);
    array_free(&kept);
}
