/* Finds the plain events that seem to be device work, but are in no form that is known. They must not pass as
 * the host's ranges, so they are removed and counted, and a note says where they are. */
#include "import/chrome/lanes.h"

#include <stdlib.h>

enum {
    MOST_PLACES_NAMED = 4,
    MOST_NAME_BYTES = 80,

    /* If the unread events take more than this part of the time of those that were read, no total of device
     * time can be trusted. */
    TOLERATED_PART = 20
};

typedef struct {
    Lanes *lanes;
    IdMap places; /* the categories and lanes that have unread events */
    int64_t time_ns;
} Unread;

static RangeSet busy_times(const Trace *trace)
{
    RangeSet busy = {0};
    ARRAY_FOR_EACH (event, &trace->device)
        *array_push(&busy) = (Range){event->start_ns, event->end_ns};
    unite_ranges(&busy);
    return busy;
}

/* A doubtful lane only repeats the work if most of its events meet some work that was read. */
static void settle_doubtful_lanes(const Lanes *lanes)
{
    const Trace *trace = lanes->trace;
    RangeSet busy = busy_times(trace);
    int64_t *votes = memory_zeroed(trace->threads.count, sizeof *votes);
    ARRAY_FOR_EACH (event, &trace->host) {
        if (lanes_lane_of(lanes, event)->kind != LANE_DOUBTFUL || event->start_ns == event->end_ns)
            continue;
        size_t next = range_set_first_after(&busy, event->start_ns);
        votes[event->thread] += next < busy.count && busy.items[next].start_ns < event->end_ns ? 1 : -1;
    }
    for (size_t i = 0; i < trace->threads.count; i++)
        if (lanes->lanes[i].kind == LANE_DOUBTFUL)
            lanes->lanes[i].kind = votes[i] >= 0 ? LANE_DERIVED : LANE_UNREAD;
    free(votes);
    array_free(&busy);
}

static bool has_arguments_of_work(const Lanes *lanes, const PlainEvent *state)
{
    JsonEvent arguments;
    plain_events_arguments(lanes->builder, state, &arguments);
    return (json_has(&arguments, FIELD_DEVICE) && json_has(&arguments, FIELD_STREAM)) ||
           json_has(&arguments, FIELD_KERNEL_DETAILS) || json_has(&arguments, FIELD_TASK_TYPE) ||
           json_has(&arguments, FIELD_AGENT);
}

static bool seems_device_work(const Lanes *lanes, const HostEvent *event, const PlainEvent *state)
{
    const Lane *lane = lanes_lane_of(lanes, event);
    CategoryHint hint = lanes->hints[state->category];
    if (hint == CATEGORY_OF_ANNOTATION || lane->kind == LANE_DERIVED || lane->kind == LANE_CALLS)
        return false;
    if (lane->kind != LANE_HOST)
        return true;
    return !lane->dialect && (hint == CATEGORY_OF_DEVICE || has_arguments_of_work(lanes, state));
}

/* How much of a name fits into a note. The cut does not split a character. */
static int quoted_length(const char *name)
{
    size_t length = strnlen(name, MOST_NAME_BYTES);
    while ((name[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

static char *place_of(const Builder *builder, int64_t pid, const char *thread, NameId category)
{
    const char *text = names_text(&builder->categories, category),
               *process = builder_process_name(builder, pid);
    if (*text)
        return memory_format("of the category \"%.*s\"", quoted_length(text), text);
    if (!*process && !*thread)
        return memory_format("of the process %lld", (long long)pid);
    return memory_format("on the lane \"%.*s%s%.*s\"", quoted_length(process), process,
                         *process && *thread ? ", " : "", quoted_length(thread), thread);
}

static void add_note(const Builder *builder, int64_t pid, const char *thread, NameId category)
{
    char *place = place_of(builder, pid, thread, category);
    char *note =
        memory_format("The events %s seem to be device work, in a form that kernspan cannot read. They "
                      "are in no table.",
                      place);
    trace_add_note(builder->trace, note);
    free(note);
    free(place);
}

static void count_event(Unread *unread, const HostEvent *event, NameId category)
{
    const Builder *builder = unread->lanes->builder;
    const Thread *thread = &builder->trace->threads.items[event->thread];
    builder->trace->health[HEALTH_UNREAD_DEVICE_EVENTS]++;
    unread->time_ns = value_add(unread->time_ns, event->end_ns - event->start_ns);
    size_t named = unread->places.count;
    if (named < MOST_PLACES_NAMED)
        id_map_at(&unread->places, category, category == NO_NAME ? event->thread : 0);
    if (unread->places.count > named)
        add_note(builder, builder->processes.pids.items[thread->process],
                 builder_thread_name(builder, thread), category);
}

static bool spoils_device_times(const Unread *unread)
{
    int64_t read_ns = 0;
    ARRAY_FOR_EACH (event, &unread->lanes->trace->device)
        read_ns = value_add(read_ns, event->end_ns - event->start_ns);
    return unread->places.count > 0 && unread->time_ns >= read_ns / TOLERATED_PART;
}

void unread_work_count(Lanes *lanes)
{
    Unread unread = {.lanes = lanes};
    settle_doubtful_lanes(lanes);
    for (size_t i = 0; i < lanes->trace->host.count; i++) {
        const HostEvent *event = &lanes->trace->host.items[i];
        PlainEvent *state = &lanes->events[i];
        if (state->leaves || state->category == NONE)
            continue;
        bool is_unread = seems_device_work(lanes, event, state);
        if (is_unread)
            count_event(&unread, event, state->category);
        state->leaves = is_unread || lanes_lane_of(lanes, event)->kind > LANE_CALLS;
    }
    lanes->builder->lacks_device_times |= spoils_device_times(&unread);
    id_map_free(&unread.places);
}

static bool is_async_work(const Builder *builder, const AsyncGroup *group, unsigned dialects)
{
    CategoryHint hint = category_hint(names_text(&builder->categories, group->category));
    Lane lane = lane_of_process(builder_process_name(builder, group->pid),
                                builder_process_label(builder, group->pid), dialects);
    return hint != CATEGORY_OF_ANNOTATION && !lane.dialect &&
           (hint == CATEGORY_OF_DEVICE || lane_holds_work(&lane));
}

/* Their lengths are not known, so they make all device times unknown. */
void unread_work_count_async(Builder *builder, unsigned dialects)
{
    size_t named = 0;
    ARRAY_FOR_EACH (group, &builder->async_groups) {
        if (!is_async_work(builder, group, dialects))
            continue;
        builder->trace->health[HEALTH_UNREAD_DEVICE_EVENTS] += group->count;
        builder->lacks_device_times = true;
        if (named++ < MOST_PLACES_NAMED)
            add_note(builder, group->pid, "", group->category);
    }
}
