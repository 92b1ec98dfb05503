/* Code that the Chrome and Perfetto exports share. A lane is one row of a timeline: a thread or a stream.
 * Viewers know only processes and threads, so each process of a rank, and each device that it uses, is
 * shown as a process with its own group of lanes. */
#pragma once

#include "model/model.h"

typedef struct {
    int32_t pid, device;
    bool is_device;
    char name[80];
} LaneGroup;

typedef struct {
    /* The tid is the real id of the thread or stream if viewers accept that value, and otherwise a made-up
     * one. */
    int32_t pid, tid;
    char name[32];
} TimelineLane;

typedef struct {
    ARRAY(LaneGroup) groups;         /* the first is the rank's own process */
    TimelineLane *threads, *streams; /* parallel to Trace.threads and Trace.streams */
} TimelineLanes;

/* No two ranks share a pid, and the stretches of one rank keep theirs. */
typedef struct {
    int32_t last;
    IdMap of_rank; /* from a process and a device */
} TimelinePids;

TimelineLanes timeline_lanes(const Trace *trace, TimelinePids *pids);
void timeline_free_lanes(TimelineLanes *lanes);

/* The time of the first event of any kind. */
int64_t timeline_first_time_ns(const Model *model);

/* A device event without a time is drawn at its launch, with zero length. */
static inline int64_t timeline_drawn_start_ns(const Model *model, size_t device_event)
{
    const DeviceEvent *event = &model->trace->device.items[device_event];
    uint32_t launch = model->device[device_event].launch;
    if (!(event->flags & DEVICE_UNTIMED))
        return event->start_ns;
    return launch == NONE ? model->end_ns : model->trace->host.items[launch].start_ns;
}

/* Returns an array parallel to Trace.memory. Bit n is set if the event is in a selected step and changes
 * the total of Pool n. The caller frees the result. */
uint8_t *timeline_counter_changes(const Model *model);
