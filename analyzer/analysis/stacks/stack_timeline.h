/* Where in Python each thread was at each moment.
 *
 * A trace from torch.profiler has an event for each call, so its timeline is exact. A recording has the exact
 * line of each outermost operator and each wait, and a sample every few to some tens of ms. The samples fill
 * the gaps between those events:
 *
 * - A gap with samples is divided among them.
 * - A gap that is too short to be sampled is one of many like it in a loop: it lies between the same two
 * lines, and has about the same length. It gets the stack of the last such gap that was sampled.
 * - If none was, a short gap counts for the line that ends it, and a long one stays unknown.
 *
 * For example, each of 100 steps spends 0.5 ms in format_log() between loss.item() and the next fetch. Only
 * a few of those gaps have a sample, all in format_log(), so all 100 count for it. */
#pragma once

#include "analysis/graph/graph.h"

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t call_site;
    NameId leaf; /* the operator, call or built-in function that the innermost frame is in, or NO_NAME */
} StackSpan;

typedef struct {
    ARRAY(StackSpan) spans;             /* in the order of time, and not overlapping */
    ARRAY(const StackSample *) samples; /* in the order of time */
    uint32_t next_in_team;              /* another thread of the team that has spans, or NONE */
} ThreadTimeline;

typedef struct StackTimeline {
    const Model *model;
    ThreadTimeline *threads;
    const uint32_t *teams; /* the graph's */
} StackTimeline;

/* Returns NULL if the trace has no Python stacks. */
StackTimeline *stack_timeline_new(const Graph *graph);
void stack_timeline_free(StackTimeline *timeline);

/* Returns the span that a team is in at this time, or NULL, and lowers *until_ns to a time up to which that
 * holds. While another thread of the team runs Python, as autograd's does in a hook, the leader only waits
 * for it. So that thread's span comes first. */
const StackSpan *stack_timeline_at(const StackTimeline *timeline, uint32_t team, int64_t time_ns,
                                   int64_t *until_ns);

/* The library's function, or else the operator, that the user's line is in. It may be NO_NAME. */
static inline NameId stack_span_call(const Model *model, const StackSpan *span)
{
    NameId call = model->lines[span->call_site].call;
    return call != NO_NAME ? call : span->leaf;
}
