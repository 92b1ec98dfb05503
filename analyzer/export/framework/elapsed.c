#include "export/framework/elapsed.h"

#include <stdlib.h>

DeviceWorkSpan *device_work_spans(const Model *model, const uint32_t parents[])
{
    const Trace *trace = model->trace;
    DeviceWorkSpan *work_spans = memory_new(trace->host.count, sizeof *work_spans);
    for (size_t i = 0; i < trace->host.count; i++)
        work_spans[i] = NO_DEVICE_WORK;
    int64_t *free_ns = memory_new(trace->streams.count, sizeof *free_ns);
    for (size_t i = 0; i < trace->streams.count; i++)
        free_ns[i] = INT64_MIN;
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        uint32_t launch = model->device[i].launch;
        if (event->flags & DEVICE_UNTIMED)
            continue;
        DeviceWorkSpan own = {value_min(free_ns[event->stream], event->start_ns), event->end_ns};
        free_ns[event->stream] = value_max(free_ns[event->stream], event->end_ns);
        if (launch != NONE)
            work_spans[launch] = device_work_join(work_spans[launch], own);
    }
    free(free_ns);
    for (size_t i = trace->host.count; i-- > 0;)
        if (parents[i] != NONE)
            work_spans[parents[i]] = device_work_join(work_spans[parents[i]], work_spans[i]);
    return work_spans;
}
