#include "export/framework/elapsed.h"

#include <stdlib.h>

Reach *reaches_find(const Model *model, const uint32_t parents[])
{
    const Trace *trace = model->trace;
    Reach *reaches = memory_new(trace->host.count, sizeof *reaches);
    for (size_t i = 0; i < trace->host.count; i++)
        reaches[i] = NO_REACH;
    int64_t *free_ns = memory_new(trace->streams.count, sizeof *free_ns);
    for (size_t i = 0; i < trace->streams.count; i++)
        free_ns[i] = INT64_MIN;
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        uint32_t launch = model->device[i].launch;
        if (event->flags & DEVICE_UNTIMED)
            continue;
        Reach own = {value_min(free_ns[event->stream], event->start_ns), event->end_ns};
        free_ns[event->stream] = value_max(free_ns[event->stream], event->end_ns);
        if (launch != NONE)
            reaches[launch] = reach_join(reaches[launch], own);
    }
    free(free_ns);
    for (size_t i = trace->host.count; i-- > 0;)
        if (parents[i] != NONE)
            reaches[parents[i]] = reach_join(reaches[parents[i]], reaches[i]);
    return reaches;
}
