#include "import/cycles.h"

#include "model/recorded_time.h"

static uint32_t highest_correlation(const Trace *trace)
{
    uint32_t highest = 0;
    ARRAY_FOR_EACH (event, &trace->host)
        highest = value_max(highest, event->correlation);
    ARRAY_FOR_EACH (event, &trace->device)
        highest = value_max(highest, event->correlation);
    return highest;
}

/* Ids wrap around, and skip 0, which stands for no id. */
static uint32_t shifted(uint32_t id, uint32_t shift)
{
    return id ? (uint32_t)(((uint64_t)id - 1 + shift) % UINT32_MAX) + 1 : 0;
}

/* A profiler may number each cycle's launches from the start. A kernel whose launch is missing would then be
 * given to a call of another cycle. */
static void shift_correlations(Trace *trace, uint32_t shift)
{
    ARRAY_FOR_EACH (event, &trace->host)
        event->correlation = shifted(event->correlation, shift);
    ARRAY_FOR_EACH (event, &trace->device)
        event->correlation = shifted(event->correlation, shift);
    ARRAY_FOR_EACH (detail, &trace->details)
        detail->awaited = shifted(detail->awaited, shift);
}

/* The order of cycles goes by the host's times, because a device's clock can be far off. */
static bool follows(const Cycles *cycles, const Trace *trace, Range host)
{
    const Trace *joined = cycles->joined;
    return joined && trace->rank == joined->rank && trace->world_size == joined->world_size &&
           host.start_ns >= cycles->host.end_ns &&
           joined->threads.count + trace->threads.count <= MOST_THREADS_IN_A_TRACE;
}

static void add_pause(Cycles *cycles, Range host, Range whole)
{
    if (cycles->whole.end_ns <= whole.start_ns)
        range_set_add(&cycles->pauses, cycles->whole.end_ns, whole.start_ns);
    else if (cycles->host.end_ns > -TIME_LIMIT_NS && host.start_ns < TIME_LIMIT_NS)
        range_set_add(&cycles->pauses, cycles->host.end_ns, host.start_ns);
}

static void append(Cycles *cycles, Trace *trace)
{
    ARRAY_FOR_EACH (pause, &trace->pauses)
        range_set_add(&cycles->pauses, pause->start_ns, pause->end_ns);
    array_free(&trace->pauses);
    uint32_t highest = highest_correlation(trace);
    if (cycles->correlation)
        shift_correlations(trace, cycles->correlation);
    cycles->correlation = highest ? shifted(highest, cycles->correlation) : cycles->correlation;
    if (!cycles->joined) {
        cycles->joined = trace;
        return;
    }
    if (cycles->joined->device.count == 0 && trace->device.count > 0)
        trace_set_device_timing(cycles->joined, trace->run.timing);
    trace_absorb(cycles->joined, trace);
    if (cycles->is_guess)
        trace_add_note(cycles->joined,
                       "Files that follow one another in time are read as the profiler cycles of "
                       "one rank. If they are separate runs, name one.");
}

void cycles_add(Cycles *cycles, Trace *trace, TraceList *traces)
{
    Range device = trace_device_extent(trace);
    Range host = trace->host.count ? trace_host_extent(trace) : device, whole = range_spanning(host, device);
    if (!follows(cycles, trace, host))
        cycles_finish(cycles, traces);
    bool has_times = host.start_ns <= host.end_ns;
    if (cycles->joined && has_times)
        add_pause(cycles, host, whole);
    if (has_times || !cycles->joined) {
        cycles->host = host;
        cycles->whole = has_times ? whole : (Range){TIME_LIMIT_NS, TIME_LIMIT_NS};
    }
    append(cycles, trace);
}

void cycles_finish(Cycles *cycles, TraceList *traces)
{
    if (cycles->joined) {
        cycles->joined->pauses = cycles->pauses;
        *array_push(traces) = cycles->joined;
    }
    *cycles = (Cycles){.is_guess = cycles->is_guess};
}
