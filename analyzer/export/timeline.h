/* What the timelines share. Viewers know only processes and their threads, so each process of a rank is a
 * group of lanes, and so is each device that it uses. */
#pragma once

#include "model/model.h"

typedef struct {
    int32_t pid, device;
    bool is_device;
    char name[80];
} LaneGroup;

typedef struct {
    int32_t pid, tid; /* the thread's or stream's own number, where viewers can take it */
    char name[32];
} TimelineLane;

typedef struct {
    ARRAY(LaneGroup) groups;         /* the first is the rank's own process */
    TimelineLane *threads, *streams; /* beside the trace's */
} TimelineLanes;

/* Pids go on from the last one, so that no two ranks share any. */
TimelineLanes timeline_lanes(const Trace *trace, int32_t *last_pid);
void timeline_free_lanes(TimelineLanes *lanes);

/* The time of the first event of any kind. */
int64_t timeline_first_time_ns(const Model *model);

/* A device event with no time is drawn with no length, at its launch. */
static inline int64_t timeline_drawn_start_ns(const Model *model, size_t device_event)
{
    const DeviceEvent *event = &model->trace->device.items[device_event];
    uint32_t launch = model->device[device_event].launch;
    if (!(event->flags & DEVICE_UNTIMED))
        return event->start_ns;
    return launch == NONE ? model->end_ns : model->trace->host.items[launch].start_ns;
}

/* For each selected memory event, bit n is set if it gives the counter of Pool n a new value. To be freed. */
uint8_t *timeline_counter_changes(const Model *model);
