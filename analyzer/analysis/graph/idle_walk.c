#include "analysis/graph/idle_walk.h"

#include "analysis/graph/host_cursors.h"

#include <stdlib.h>

/* A wait in the middle of a step that emptied a device's queue. Without it, the host would be ahead of the
 * device by `lead_ns`, and could run that much more code before the device falls idle. */
typedef struct {
    const BlockingCall *wait; /* or NULL */
    int64_t lead_ns;
} LostLead;

typedef struct {
    const Graph *graph;
    const Model *model;
    HostCursors cursors;
    IdleVisitor *visit;
    void *context;
    LostLead *leads; /* at the index of each device's first stream */
    IdlePiece piece; /* the next piece of the gap starts at its end */
} Explainer;

static void visit_piece(Explainer *explainer, int64_t to_ns, IdleCause cause, uint32_t host_event,
                        uint32_t awaited)
{
    IdlePiece *piece = &explainer->piece;
    *piece = (IdlePiece){piece->end_ns, to_ns, piece->stream, cause, host_event, awaited, piece->next};
    explainer->visit(explainer->context, piece);
}

/* Also lowers *until_ns to a time up to which the answer holds. */
static inline bool missing_work_may_run(const Graph *graph, int64_t time_ns, int64_t *until_ns)
{
    return graph->unknown.count > 0 && range_set_holds(&graph->unknown, time_ns, until_ns);
}

/* Gives the gap this cause up to `to_ns`, except in pauses and while missing work runs or may run. */
static inline void explain_until(Explainer *explainer, int64_t to_ns, IdleCause cause, uint32_t host_event,
                                 uint32_t awaited)
{
    while (explainer->piece.end_ns < to_ns) {
        int64_t until_ns = to_ns;
        Recorded recorded = graph_recorded_at(explainer->graph, explainer->piece.end_ns, &until_ns);
        if (recorded == RECORDED_NOTHING)
            explainer->piece.end_ns = until_ns;
        else if (recorded == RECORDED_PARTLY)
            visit_piece(explainer, until_ns, IDLE_STREAM_WAIT, NONE, NONE);
        else if (cause < IDLE_LAUNCH &&
                 missing_work_may_run(explainer->graph, explainer->piece.end_ns, &until_ns))
            visit_piece(explainer, until_ns, IDLE_UNKNOWN, NONE, NONE);
        else
            visit_piece(explainer, until_ns, cause, host_event, awaited);
    }
}

/* A lead counts only for the launches of the same team in the same step. */
static bool lead_holds(const Explainer *explainer, const LostLead *lead, uint32_t launch)
{
    const Model *model = explainer->model;
    return lead->wait && launch != NONE && lead->wait->team == graph_team_of(explainer->graph, launch) &&
           model->host[lead->wait->call].step == model->host[launch].step &&
           range_set_within(&model->trace->pauses, lead->wait->end_ns, explainer->piece.end_ns) == 0;
}

/* The host's and the device's clocks differ, so a wait may seem to end a little before the work that it is
 * for. */
static bool lasts_until_gap(const Explainer *explainer, const BlockingCall *blocking)
{
    int64_t awaited_ns = explainer->model->trace->device.items[blocking->awaited].end_ns;
    int64_t gap_ns = explainer->piece.end_ns;
    return blocking->end_ns >= gap_ns ||
           (awaited_ns >= gap_ns && blocking->end_ns + CLOCK_SLACK_NS >= gap_ns);
}

/* `blocking` is the team's last wait before the launch, or NULL. */
static LostLead *update_lead(Explainer *explainer, const BlockingCall *blocking, uint32_t launch)
{
    LostLead *lead = &explainer->leads[explainer->piece.stream];
    if (!lead_holds(explainer, lead, launch))
        *lead = (LostLead){0};
    if (!blocking || !blocking->mid_step || !lasts_until_gap(explainer, blocking) || blocking == lead->wait)
        return lead;
    int64_t blocked_ns = graph_blocked_ns(explainer->graph, blocking);
    if (blocked_ns >= lead->lead_ns)
        *lead = (LostLead){blocking, blocked_ns};
    return lead;
}

static void blame_code(Explainer *explainer, int64_t to_ns, uint32_t host_event, LostLead *lead)
{
    int64_t avoidable_ns = value_min(lead->lead_ns, to_ns - explainer->piece.end_ns);
    if (avoidable_ns > 0)
        explain_until(explainer, explainer->piece.end_ns + avoidable_ns, IDLE_SYNCHRONIZATION,
                      lead->wait->call, lead->wait->awaited);
    lead->lead_ns -= avoidable_ns;
    explain_until(explainer, to_ns, IDLE_HOST, host_event, NONE);
}

/* Blames the gap up to `to_ns` on what a team did in it. */
static void blame_team(Explainer *explainer, int64_t to_ns, uint32_t team, uint32_t launch)
{
    const Graph *graph = explainer->graph;
    const Model *model = explainer->model;
    const BlockingCall *blocking = graph_blocking_call_before(graph, team, to_ns, launch);
    LostLead *lead = update_lead(explainer, blocking, launch);
    while (explainer->piece.end_ns < to_ns) {
        int64_t from_ns = explainer->piece.end_ns, until_ns = to_ns;
        uint32_t event =
            host_cursors_read(&explainer->cursors, explainer->piece.stream, team, from_ns, &until_ns);
        if (event != NONE && model->host[event].phase == EVENT_DATALOADER) {
            explain_until(explainer, until_ns, IDLE_DATALOADER, event, NONE);
        } else if (blocking && event == blocking->call) {
            explain_until(explainer, until_ns, IDLE_SYNCHRONIZATION, event, blocking->awaited);
        } else if (event != NONE &&
                   call_kind_is_sync(graph_call_kind(graph, &model->trace->host.items[event]))) {
            explain_until(explainer, until_ns, IDLE_SYNCHRONIZATION, event, NONE);
        } else {
            blame_code(explainer, until_ns, event, lead);
        }
    }
}

/* The launching team gets the gap from its own start on. */
static void blame_host(Explainer *explainer, int64_t to_ns, uint32_t launch)
{
    uint32_t team = graph_team_of(explainer->graph, launch);
    const TeamStart *start = team == NONE ? NULL : &explainer->graph->team_starts[team];
    if (start && start->predecessor != NONE) {
        int64_t start_ns = value_min(explainer->model->trace->host.items[start->event].start_ns, to_ns);
        if (explainer->piece.end_ns < start_ns)
            blame_team(explainer, start_ns, start->predecessor, launch);
    }
    blame_team(explainer, to_ns, team, launch);
}

static void explain_gap(Explainer *explainer, uint32_t stream, int64_t from_ns, uint32_t next)
{
    const Model *model = explainer->model;
    const DeviceLinks *links = &explainer->graph->links[next];
    uint32_t launch = model->device[next].launch;
    bool waited = links->start_reason >= START_AFTER_UNSEEN;
    int64_t to_ns = model->trace->device.items[next].start_ns;
    int64_t launched_ns = launch != NONE ? model->trace->host.items[launch].start_ns
                          : waited       ? from_ns
                                         : to_ns;
    explainer->piece = (IdlePiece){.end_ns = from_ns, .stream = stream, .next = next};
    if (!explainer->graph->has_launches) {
        explain_until(explainer, to_ns, IDLE_UNKNOWN, NONE, NONE);
        return;
    }
    if (launched_ns > from_ns)
        blame_host(explainer, value_min(launched_ns, to_ns), launch);
    if (waited)
        explain_until(explainer, to_ns, IDLE_STREAM_WAIT, NONE,
                      links->start_reason == START_AFTER_UNSEEN ? NONE : links->cause);
    else if (launch != NONE)
        explain_until(explainer, to_ns,
                      model->host[launch].phase == EVENT_DATALOADER ? IDLE_DATALOADER : IDLE_LAUNCH, launch,
                      NONE);
}

/* `busy_until` has the end of each device's work so far, or UNKNOWN. */
static void explain_gaps(Explainer *explainer, Range edges, int64_t busy_until[])
{
    const Graph *graph = explainer->graph;
    int64_t first_ns = edges.start_ns < edges.end_ns ? edges.start_ns : INT64_MAX;
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &graph->model->trace->device.items[i];
        if (!model_chooses(graph->model, &graph->model->device[i]))
            continue;
        uint32_t stream = graph->first_streams[event->stream];
        int64_t from_ns = busy_until[stream] == UNKNOWN ? first_ns : busy_until[stream];
        if (event->start_ns > from_ns && model_counts(graph->model, &graph->model->device[i]))
            explain_gap(explainer, stream, from_ns, i);
        busy_until[stream] = value_max(busy_until[stream], event->end_ns);
    }
}

static void explain_end(Explainer *explainer, Range edges, uint32_t stream, int64_t busy_until_ns)
{
    if (busy_until_ns == UNKNOWN || edges.end_ns <= edges.start_ns)
        return;
    explainer->piece =
        (IdlePiece){.end_ns = value_max(busy_until_ns, edges.start_ns), .stream = stream, .next = NONE};
    blame_host(explainer, edges.end_ns, NONE);
}

void idle_walk(const Graph *graph, Range edges, IdleVisitor *visit, void *context)
{
    size_t stream_count = graph->model->trace->streams.count;
    Explainer explainer = {.graph = graph,
                           .model = graph->model,
                           .cursors = host_cursors_new(graph),
                           .visit = visit,
                           .context = context,
                           .leads = memory_zeroed(stream_count, sizeof *explainer.leads)};
    int64_t *busy_until = memory_new(stream_count, sizeof *busy_until);
    for (size_t i = 0; i < stream_count; i++)
        busy_until[i] = UNKNOWN;
    explain_gaps(&explainer, edges, busy_until);
    for (size_t i = 0; i < stream_count; i++)
        explain_end(&explainer, edges, i, busy_until[i]);
    free(busy_until);
    free(explainer.leads);
    host_cursors_free(&explainer.cursors);
}
