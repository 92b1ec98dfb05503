/* Finds the times at which the GPU looks idle, but runs work that the trace lacks. A profiler loses kernels
 * when its buffers are full, some do not see the kernels of a graph, and none sees all the work that was
 * launched before it started. Such work shows only by what it holds up: a synchronization returns, or other
 * work starts, long after everything in the trace has ended.
 *
 * Example, in microseconds:
 *
 *     host      launch A at 0, launch B at 100, launch C from 200 to 205, cudaDeviceSynchronize from 300 to
 * 900 stream 7  A runs from 5 to 50; B and C are missing
 *
 * The call waited although A had ended, so the GPU was busy from C's launch to the call's end. That interval,
 * from 205 to 900, goes into Graph.unseen. B may have run for any time, so nothing is known of the GPU from
 * B's launch on. That interval, from 100 to 900, goes into Graph.unknown.
 *
 * waits.c calls these functions in the order of the host's calls. */
#pragma once

#include "analysis/graph/graph.h"

enum {
    WAKE_UP_NS = 50000 /* a waiter resumes within this time after the awaited work ends */
};

typedef ARRAY(Range) RangeList;

typedef struct {
    Graph *graph;
    RangeList unseen, unknown; /* in any order */
    /* Missing work may have been running since `since_ns`. The last of it was launched by `launched_ns`. Both
     * are UNKNOWN if there is no such work. */
    int64_t since_ns, launched_ns;
    bool lost_since_sync; /* work was lost since the host last waited for a stream or a device */
    /* When the recording began or resumed. It is UNKNOWN once the host has waited for the whole device, since
     * the work from before that time is then done. */
    int64_t resumed_ns;
    bool just_resumed; /* no launched work has started since then, and no wait has ended */
    bool is_plain;     /* the trace has no pause, and no work starts before its launch */
    size_t next_pause;
    int64_t skew_ns; /* the most by which work has started before its launch */
} UnseenWork;

UnseenWork unseen_begin(Graph *graph);

/* Notes a launch whose work the trace lacks. */
void unseen_note_lost(UnseenWork *work, const HostEvent *launch);

/* Notes a device event. Nothing in the trace held it back after `free_ns`. An event without a launch shows
 * nothing, since it may have been launched late. */
void unseen_note_start(UnseenWork *work, uint32_t device_event, int64_t free_ns);

/* Whether unseen_note_start() would learn nothing from this event, as is so for most. */
static inline bool unseen_ignores(const UnseenWork *work, const DeviceEvent *event, int64_t free_ns)
{
    return work->is_plain && !work->just_resumed && work->since_ns == UNKNOWN &&
           event->start_ns - WAKE_UP_NS <= free_ns;
}

/* Notes a synchronization. The work that the trace has for it ended at `awaited_ns`. */
void unseen_note_sync(UnseenWork *work, const HostEvent *call, int64_t awaited_ns);

/* Fills Graph.unseen and Graph.unknown. */
void unseen_finish(UnseenWork *work);
