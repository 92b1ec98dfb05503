#include "export/timeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ON_HOST UINT64_MAX

enum {
    FIRST_SPARE_TID = 1 << 30
};

typedef struct {
    TimelineLanes lanes;
    int64_t rank;
    TimelinePids *pids;
    int32_t spare_tid;
    IdMap listed; /* the pids that have a group */
} LaneBuilder;

static int32_t pid_of(LaneBuilder *builder, uint32_t process, uint64_t device)
{
    uint32_t *pid = id_map_at(&builder->pids->of_rank, process, device);
    *pid = *pid == NONE ? (uint32_t)++builder->pids->last : *pid;
    uint32_t *listed = id_map_at(&builder->listed, *pid, 0);
    if (*listed != NONE)
        return (int32_t)*pid;
    LaneGroup *group = array_push(&builder->lanes.groups);
    *group = (LaneGroup){.pid = (int32_t)*pid, .device = (int32_t)device, .is_device = device != ON_HOST};
    size_t used = snprintf(group->name, sizeof group->name, "rank %" PRId64, builder->rank);
    if (process > 0)
        used += snprintf(group->name + used, sizeof group->name - used, ", process %" PRIu32, process);
    if (group->is_device)
        snprintf(group->name + used, sizeof group->name - used, ", GPU %" PRId32, group->device);
    *listed = 0;
    return group->pid;
}

static TimelineLane new_lane(LaneBuilder *builder, int32_t pid, const char *kind, int64_t id)
{
    bool usable = id > 0 && id < FIRST_SPARE_TID;
    TimelineLane lane = {.pid = pid, .tid = usable ? (int32_t)id : builder->spare_tid++};
    snprintf(lane.name, sizeof lane.name, "%s %" PRId64, kind, id);
    return lane;
}

TimelineLanes timeline_lanes(const Trace *trace, TimelinePids *pids)
{
    LaneBuilder builder = {.rank = trace->rank, .pids = pids, .spare_tid = FIRST_SPARE_TID};
    TimelineLanes *lanes = &builder.lanes;
    lanes->threads = memory_new(trace->threads.count, sizeof(TimelineLane));
    lanes->streams = memory_new(trace->streams.count, sizeof(TimelineLane));
    pid_of(&builder, 0, ON_HOST);
    ARRAY_FOR_EACH (thread, &trace->threads)
        lanes->threads[thread - trace->threads.items] =
            new_lane(&builder, pid_of(&builder, thread->process, ON_HOST), "thread", thread->id);
    ARRAY_FOR_EACH (stream, &trace->streams)
        lanes->streams[stream - trace->streams.items] = new_lane(
            &builder, pid_of(&builder, stream->process, (uint32_t)stream->device), "stream", stream->id);
    id_map_free(&builder.listed);
    if (trace->stretch.is_last)
        id_map_free(&pids->of_rank);
    return *lanes;
}

void timeline_free_lanes(TimelineLanes *lanes)
{
    array_free(&lanes->groups);
    free(lanes->threads);
    free(lanes->streams);
}

int64_t timeline_first_time_ns(const Model *model)
{
    const Trace *trace = model->trace;
    size_t first = 0;
    while (first < trace->memory.count && model->memory[first].share == SHARE_OF_NONE)
        first++;
    if (first == trace->memory.count)
        return model->start_ns;
    int64_t time_ns = trace->memory.items[first].time_ns;
    return trace->host.count + trace->device.count > 0 ? value_min(time_ns, model->start_ns) : time_ns;
}

uint8_t *timeline_counter_changes(const Model *model)
{
    const Trace *trace = model->trace;
    uint8_t *changes = memory_zeroed(trace->memory.count, 1);
    IdMap latest = {0};
    for (size_t i = 0; i < trace->memory.count; i++) {
        const MemoryEvent *event = &trace->memory.items[i];
        for (Pool pool = 0; pool < POOL_COUNT && model_counts(model, &model->memory[i]); pool++) {
            if (event->totals[pool] == UNKNOWN)
                continue;
            uint32_t *before = id_map_at(&latest, event->place, pool);
            if (*before == NONE || trace->memory.items[*before].totals[pool] != event->totals[pool])
                changes[i] |= 1U << pool;
            *before = i;
        }
    }
    id_map_free(&latest);
    return changes;
}
