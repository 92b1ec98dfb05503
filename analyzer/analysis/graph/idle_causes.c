#include "analysis/graph/idle_causes.h"

#include <stdlib.h>

enum {
    MOST_LEVELS_TO_SOURCE = 4,
    CACHE_BITS = 10
};

const char *const idle_cause_names[IDLE_CAUSE_COUNT] = {"dataloader", "host",        "synchronization",
                                                        "launch",     "stream_wait", "unknown"};

typedef struct {
    const Model *model;
    const Graph *graph;
    const StackTimeline *timeline;
    IdleBlames *idle;
    IdMap index;                     /* (device and cause, name and source) -> an index into the blames */
    uint32_t cache[1 << CACHE_BITS]; /* a direct-mapped cache in front of `index` */
    int32_t device;
} Charger;

NameId blamed_name(const Model *model, uint32_t host_event)
{
    if (host_event == NONE)
        return NO_NAME;
    const HostEvent *events = model->trace->host.items;
    uint32_t owner = model->host[host_event].owner;
    if (owner != NONE && events[owner].type != EVENT_STEP)
        return events[owner].name;
    return events[host_event].type == EVENT_STEP ? NO_NAME : events[host_event].name;
}

NameId blamed_source(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    NameId own = model_line_at(model, model_call_site_of(model, host_event)).source;
    if (own != NO_NAME || trace->details.count == 0)
        return own;
    for (int level = 0; level < MOST_LEVELS_TO_SOURCE && host_event != NONE; level++) {
        if (level > 0 && model_is_user_function(model, host_event))
            break;
        uint32_t detail = trace->host.items[host_event].detail;
        if (detail != NONE && trace->details.items[detail].source != NO_NAME)
            return trace->details.items[detail].source;
        host_event = model->host[host_event].parent;
    }
    return NO_NAME;
}

char *blame_text_of(const char *name, const char *source)
{
    if (!source)
        return memory_format("%s", name ?: "code outside any operator");
    return name ? memory_format("%s (%s)", name, source) : memory_format("code before %s", source);
}

static void charge(Charger *charger, IdleCause cause, NameId name, NameId source, int64_t idle_ns)
{
    IdleBlames *idle = charger->idle;
    uint32_t *cached =
        &charger->cache[(name * IDLE_CAUSE_COUNT + cause + source * 0x9e37U) % COUNT_OF(charger->cache)];
    Blame *blame = *cached < idle->blames.count ? &idle->blames.items[*cached] : NULL;
    if (!blame || blame->name != name || blame->source != source || blame->cause != cause ||
        blame->device != charger->device) {
        uint32_t *index =
            id_map_at(&charger->index, (uint64_t)charger->device << 8 | cause, (uint64_t)name << 32 | source);
        if (*index >= idle->blames.count) {
            *index = idle->blames.count;
            *array_push(&idle->blames) = (Blame){charger->device, cause, name, source, 0};
        }
        *cached = *index;
        blame = &idle->blames.items[*index];
    }
    blame->idle_ns += idle_ns;
}

/* Divides the host's part of a gap among the lines of Python that ran in it. `name` and `source` stand for
 * the time in which no line is known. */
static void charge_lines(Charger *charger, const IdlePiece *piece, NameId name, NameId source)
{
    const Model *model = charger->model;
    uint32_t team = graph_team_of(charger->graph, model->device[piece->next].launch);
    bool is_in_operator = model_operator_of(model, piece->host_event) != NONE;
    for (int64_t from_ns = piece->start_ns, until_ns; from_ns < piece->end_ns; from_ns = until_ns) {
        until_ns = piece->end_ns;
        const StackSpan *span = stack_timeline_at(charger->timeline, team, from_ns, &until_ns);
        UserLine line = model_line_at(model, span ? span->call_site : NONE);
        if (line.frame == NONE) {
            charge(charger, piece->cause, name, source, until_ns - from_ns);
            continue;
        }
        NameId call = is_in_operator ? name : stack_span_call(model, span);
        charge(charger, piece->cause, call != NO_NAME ? call : line.function, line.source,
               until_ns - from_ns);
    }
}

static void charge_piece(void *context, const IdlePiece *piece)
{
    Charger *charger = context;
    const Model *model = charger->model;
    NameId name = blamed_name(model, piece->host_event);
    bool is_before_launch =
        piece->cause == IDLE_STREAM_WAIT ||
        (piece->cause == IDLE_HOST && (name == NO_NAME || model_is_user_function(model, piece->host_event)));
    NameId source =
        blamed_source(model, is_before_launch ? model->device[piece->next].launch : piece->host_event);
    if (piece->cause == IDLE_STREAM_WAIT && piece->awaited != NONE)
        name = model->trace->device.items[piece->awaited].name;
    charger->device = model->trace->streams.items[piece->stream].device;
    if (charger->timeline && (piece->cause == IDLE_HOST || piece->cause == IDLE_DATALOADER))
        charge_lines(charger, piece, name, source);
    else
        charge(charger, piece->cause, name, source, piece->end_ns - piece->start_ns);
}

IdleBlames *idle_blames_find(const Graph *graph, const StackTimeline *timeline)
{
    Charger charger = {.model = graph->model,
                       .graph = graph,
                       .timeline = timeline,
                       .idle = memory_zeroed(1, sizeof *charger.idle)};
    idle_walk(graph, (Range){0}, charge_piece, &charger);
    id_map_free(&charger.index);
    return charger.idle;
}

void idle_blames_free(IdleBlames *idle)
{
    if (idle)
        array_free(&idle->blames);
    free(idle);
}
