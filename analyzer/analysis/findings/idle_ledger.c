#include "analysis/findings/idle_ledger.h"

#include "analysis/findings/context.h"
#include "analysis/graph/idle_walk.h"

#include <stdlib.h>

typedef struct {
    const FindingContext *context;
    unsigned wanted; /* bit n is set if a finding may ask for Culprit n */
    bool launches_include_host_code;
    /* The selected steps and the window, without the times at which lost work may have been running. */
    RangeSet known_selected, known_window;
    uint32_t next; /* the device event that ends the current gap, and what kind of work it is */
    Culprit next_culprit;
    Range alike; /* throughout this range, `in_burst` tells whether the host is in a burst */
    bool in_burst;
    IdleLedger *devices; /* at the index of each device's first stream */
} Bookkeeper;

const Culprit work_culprits[WORK_KIND_COUNT] = {[WORK_TINY_COPY] = CULPRIT_TINY_COPIES,
                                                [WORK_PAGEABLE_COPY] = CULPRIT_PAGEABLE_COPIES,
                                                [WORK_TINY_COLLECTIVE] = CULPRIT_TINY_COLLECTIVES};

static Culprit culprit_of_work(const Model *model, uint32_t device_event)
{
    return device_event == NONE ? CULPRIT_NONE : work_culprits[work_kind_of(model, device_event)];
}

static bool is_in_allocation(const Model *model, const IdlePiece *piece)
{
    if (piece->host_event == NONE)
        return false;
    CallKind kind = model_call_kind(model, &model->trace->host.items[piece->host_event]);
    return kind == CALL_ALLOCATE || kind == CALL_FREE;
}

/* A wait inside a free belongs to the free, and a wait for a pageable copy to the copy. A wait that no work
 * follows, or that was for no known work, holds nothing up. */
static unsigned culprits_of_wait(const Model *model, const IdlePiece *piece)
{
    if (is_in_allocation(model, piece))
        return 1U << CULPRIT_ALLOCATION;
    if (piece->next == NONE || piece->awaited == NONE)
        return 0;
    Culprit awaited = culprit_of_work(model, piece->awaited);
    return 1U << awaited | (awaited == CULPRIT_PAGEABLE_COPIES ? 0 : 1U << CULPRIT_SYNCHRONIZATION);
}

/* Most pieces lie in the same burst as the piece before them. */
static bool is_in_burst(Bookkeeper *keeper, int64_t time_ns)
{
    if (time_ns < keeper->alike.start_ns || time_ns >= keeper->alike.end_ns) {
        keeper->alike = (Range){time_ns, INT64_MAX};
        keeper->in_burst =
            range_set_holds(&keeper->context->costs.burst_time, time_ns, &keeper->alike.end_ns);
    }
    return keeper->in_burst;
}

/* Bursts are not looked for in the warm-up, so its host code counts for both culprits. */
static unsigned culprits_of_code(Bookkeeper *keeper, const IdlePiece *piece)
{
    if (is_in_burst(keeper, piece->start_ns))
        return 1U << CULPRIT_LAUNCHES;
    bool in_window = range_set_within(&keeper->context->window.time, piece->start_ns, piece->end_ns) > 0;
    return 1U << CULPRIT_HOST_CODE | (keeper->launches_include_host_code || !in_window) << CULPRIT_LAUNCHES;
}

/* Small pieces of work are also blamed for the host code that leads up to each. If the trace lacks the launch
 * of the work that ends the gap, it does not show that the host was late. */
static unsigned culprits_of_host(Bookkeeper *keeper, const IdlePiece *piece)
{
    const Model *model = keeper->context->model;
    if (piece->next != NONE && model->device[piece->next].launch == NONE)
        return 0;
    bool in_call =
        piece->host_event != NONE && model->trace->host.items[piece->host_event].type == EVENT_RUNTIME;
    Culprit next = keeper->next_culprit;
    return (is_in_allocation(model, piece) ? 1U << CULPRIT_ALLOCATION : culprits_of_code(keeper, piece)) |
           (next == CULPRIT_PAGEABLE_COPIES ? 0 : 1U << next) | in_call << CULPRIT_SLOW_CALLS;
}

static bool waits_for_unseen_work(const Graph *graph, const IdlePiece *piece)
{
    if (piece->awaited != NONE)
        return false;
    return (piece->next != NONE && graph->model->device[piece->next].launch != NONE) ||
           range_set_within(&graph->unseen, piece->start_ns, piece->end_ns) > 0;
}

/* Bit n of the result is set if the piece counts for Culprit n. */
static unsigned culprits_of(Bookkeeper *keeper, const IdlePiece *piece)
{
    const Model *model = keeper->context->model;
    switch (piece->cause) {
    case IDLE_DATALOADER:
        return 1U << CULPRIT_DATALOADER;
    case IDLE_HOST:
        return culprits_of_host(keeper, piece);
    case IDLE_SYNCHRONIZATION:
        return culprits_of_wait(model, piece);
    case IDLE_LAUNCH:
        return 1U << CULPRIT_LAUNCHES | 1U << CULPRIT_SLOW_CALLS | 1U << keeper->next_culprit;
    case IDLE_STREAM_WAIT:
        return waits_for_unseen_work(keeper->context->graph, piece) << CULPRIT_UNSEEN_WORK;
    default:
        return 0;
    }
}

static BlamedIdle claimable(const Bookkeeper *keeper, const IdlePiece *piece)
{
    bool is_unseen = piece->cause == IDLE_STREAM_WAIT;
    const RangeSet *window = is_unseen ? &keeper->context->window.time : &keeper->known_window;
    const RangeSet *selected = is_unseen ? &keeper->context->window.selected_time : &keeper->known_selected;
    return (BlamedIdle){range_set_within(window, piece->start_ns, piece->end_ns),
                        range_set_within(selected, piece->start_ns, piece->end_ns)};
}

/* Stalls are not looked for in the warm-up, so nothing limits them there. */
static void book_stalls(Bookkeeper *keeper, const IdlePiece *piece)
{
    const Stalls *stalls = &keeper->context->costs.stalls;
    for (int kind = 0; kind < STALL_KIND_COUNT; kind++) {
        int64_t stalled_ns = stalls->is_reported[kind]
                                 ? range_set_within(&stalls->of[kind], piece->start_ns, piece->end_ns)
                                 : 0;
        BlamedIdle *sum = &keeper->devices[piece->stream].of[CULPRIT_RECORDER + kind];
        *sum = (BlamedIdle){sum->window_ns + stalled_ns, INT64_MAX};
    }
}

static void book(void *context, const IdlePiece *piece)
{
    Bookkeeper *keeper = context;
    if (piece->next != keeper->next)
        keeper->next_culprit = culprit_of_work(keeper->context->model, piece->next);
    keeper->next = piece->next;
    if (keeper->context->costs.stalls.reported.count > 0 && piece->cause <= IDLE_LAUNCH)
        book_stalls(keeper, piece);
    BlamedIdle idle = claimable(keeper, piece);
    for (unsigned rest = culprits_of(keeper, piece) & keeper->wanted; rest != 0; rest &= rest - 1) {
        BlamedIdle *sum = &keeper->devices[piece->stream].of[__builtin_ctz(rest)];
        sum->window_ns += idle.window_ns;
        sum->selected_ns += idle.selected_ns;
    }
}

static IdleLedger largest_of(const IdleLedger devices[], const int64_t busy_ns[], size_t count)
{
    int64_t busiest_ns = 0;
    for (size_t i = 0; i < count; i++)
        busiest_ns = value_max(busiest_ns, busy_ns[i]);
    IdleLedger largest = {0};
    for (size_t i = 0; i < count; i++)
        for (int culprit = 0; culprit < CULPRIT_COUNT && busy_ns[i] >= busiest_ns / 2; culprit++)
            if (devices[i].of[culprit].window_ns > largest.of[culprit].window_ns)
                largest.of[culprit] = devices[i].of[culprit];
    return largest;
}

static Range edges_of(const Graph *graph, const Window *window)
{
    const RangeSet *time = &window->selected_time;
    if (graph->model->steps.count == 0)
        return (Range){0};
    return (Range){time->items[0].start_ns, time->items[time->count - 1].end_ns};
}

IdleLedger idle_ledger_of(const FindingContext *context)
{
    const Graph *graph = context->graph;
    const Window *window = &context->window;
    size_t stream_count = graph->model->trace->streams.count;
    Bookkeeper keeper = {
        .context = context,
        .wanted = ~(1U << CULPRIT_NONE | (context->costs.warm_up.count == 0) << CULPRIT_SLOW_CALLS),
        .next = NONE,
        .launches_include_host_code = launch_overhead(context).includes_host_code,
        .known_selected = range_set_difference(&window->selected_time, &graph->unknown),
        .known_window = range_set_difference(&window->time, &graph->unknown),
        .devices = memory_zeroed(stream_count, sizeof *keeper.devices)};
    range_set_remove(&keeper.known_selected, &context->costs.stalls.reported);
    range_set_remove(&keeper.known_window, &context->costs.stalls.reported);
    idle_walk(graph, edges_of(graph, window), book, &keeper);
    IdleLedger ledger = largest_of(keeper.devices, context->costs.busy_ns, stream_count);
    array_free(&keeper.known_selected);
    array_free(&keeper.known_window);
    free(keeper.devices);
    return ledger;
}
