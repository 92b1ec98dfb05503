/* A trace with its structure worked out: a tree of host events for each thread, the launch of each device
 * event, steps, phases, and the owners of memory. The trace's events are sorted by time, and each array of
 * nodes is parallel to an array of events: model->host[i] describes trace->host.items[i]. */
#pragma once

#include "model/name_kinds.h"
#include "model/peaks.h"
#include "model/phase_names.h"
#include "model/serving_labels.h"
#include "model/trace.h"
#include "model/user_lines.h"

/* The value for an event that is in no phase. A step is never a phase, so its type can serve for this. */
#define NO_PHASE EVENT_STEP

enum {
    NODE_OPEN = 1 << 0,             /* used only while the tree is built */
    NODE_REPEATED = 1 << 1,         /* It lies under an event with the same name and type. */
    NODE_IN_STEP_RANGE = 1 << 2,    /* It is, or lies under, a step's range. */
    NODE_IN_COMMUNICATION = 1 << 3, /* It is, or lies under, an event of type communication. */
    NODE_HOLDS_CAPTURE = 1 << 4,    /* A graph's node was captured under it. */
    NODE_IN_CAPTURE = 1 << 5,       /* It is, or lies under, the range of a graph's capture. */
    NODE_SPREADS = 1 << 6,          /* Other stretches may count a part of the work under it. */
    NODE_IS_CUT = 1 << 7,           /* They count a part of its own time too; see model_counted_ns(). */
    NODE_CROSSES = 1 << 8,          /* It is a range that crosses another event; see crossing.h. */
    NODE_SET_ASIDE = 1 << 9,        /* It crosses, and has neither children nor self time. */
    NODE_WORK_MISSING = 1 << 10,    /* It is a launch whose device work is not in the trace. */
};

/* Whether this model counts an event or a step; see shares.h. */
typedef enum {
    SHARE_OWN,
    SHARE_OF_NEIGHBOR, /* Another stretch of the trace counts it. */
    SHARE_OF_NONE      /* It is in the background, or outside --time. */
} EventShare;

typedef struct {
    uint32_t parent; /* an earlier host event, or NONE */
    uint32_t owner;  /* the innermost operator at or above it, else the innermost range, else NONE */
    uint32_t step;   /* an index into Model.steps, or NONE */
    uint8_t phase;   /* the outermost phase at or above it, or NO_PHASE */
    uint8_t share;
    uint16_t flags;
} HostNode;

typedef struct {
    uint32_t launch;  /* the host event that launched it, or NONE */
    uint32_t capture; /* for a graph's node, the host event that was captured into it, or NONE */
    uint32_t step;
    uint8_t phase;
    bool communicates;
    uint8_t category; /* of a kernel: a WorkCategory */
    uint8_t share;
} DeviceNode;

typedef struct {
    uint32_t host_event; /* the innermost host event that was open on its thread, or NONE */
    uint32_t step;
    uint32_t partner; /* the free of an allocation, or the allocation of a free; NONE if the trace lacks it */
    uint8_t pools;    /* bit n is set if it counts in Pool n */
    /* Bit n is set if the event's total of Pool n may be too low, because it is summed from the events and
     * some allocations are not in the trace. */
    uint8_t partial_pools;
    uint8_t share;
} MemoryNode;

/* A step is known by its position in Model.steps. Its number is only a label, and may repeat, as when each
 * epoch counts from 0. A table that pairs the steps of several ranks has (round, number) as its key. That
 * keeps the epochs apart, and still pairs ranks whose recordings begin at different steps. Threads that run
 * one step at the same time share that key. */
typedef struct {
    int64_t number;
    uint32_t round;           /* how many times the numbers have started again before this step */
    int64_t start_ns, end_ns; /* of its range on the host */
    int64_t wall_ns;
    /* Its range, the optimizer's step that ends it, its loop's first call, or what --step-at matched. It may
     * be NONE. */
    uint32_t host_event;
    bool is_last;        /* The trace ends or pauses before another step starts. */
    bool has_own_number; /* If not, its number is its position. */
    uint8_t share;
    bool chosen;   /* --steps and --time ask for it. */
    bool selected; /* It is chosen, and this model counts it. */
} Step;

/* The batch of a step; see serving_steps.h. */
typedef struct {
    uint32_t event; /* the host event that has the label, or NONE */
    ServingLabel label;
} ServingStep;

/* Where a trace's steps come from. With any source but the first, the steps are inferred: neither the program
 * nor the user called them steps. Budgets and older baselines then cover the whole run; see
 * compare/whole_runs.h. */
typedef enum {
    STEPS_STATED,        /* by ranges that are named as steps, the PyTorch shim, --phase or --step-at */
    STEPS_FROM_IMPORTER, /* ranges with other names that are known to be steps, as an engine's labels are */
    STEPS_FROM_OPTIMIZER,
    STEPS_FROM_LOOP /* the repeating sequence of launches */
} StepSource;

/* An outermost range of a phase, or an interval that is inferred to be a phase. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t thread, step;
    EventType phase;
    uint8_t share;
} PhaseSpan;

/* The time of the device work that was launched under a host event. */
typedef struct {
    int64_t kernel_ns, device_ns;
} Launched;

/* A range of step numbers that includes both ends. */
typedef struct {
    int64_t first, last;
} StepRange;

#define WHOLE_RUN ((StepRange){UNKNOWN, INT64_MAX})

typedef struct {
    PhaseRules phase_rules;
    const char *step_at; /* a pattern, or NULL to take the steps' own ranges */
    bool no_inferred_steps;
    StatedPeaks peaks;
} ModelOptions;

typedef struct {
    int64_t last_start_ns; /* of its last event */
    uint32_t events, first_event;
    unsigned types;     /* bit n is set if the thread has an event of EventType n */
    bool runs_replicas; /* It runs replicas for nn.DataParallel while the step's thread waits. */
} ThreadNode;

typedef struct {
    Trace *trace;
    HostNode *host;
    DeviceNode *device;
    MemoryNode *memory;
    ThreadNode *threads;
    uint32_t *call_sites; /* for each host event, its stack or NONE; NULL if the trace has no Python stacks */
    UserLine *lines;      /* for each call site */
    Device *stream_devices; /* for each stream, its device with the peaks filled in */
    uint16_t *name_types;   /* for each name, bit n is set if a host event of EventType n has it */
    NameKind *name_kinds;   /* for each name */
    ARRAY(Step) steps;      /* in the order of their starts */
    ServingStep *serving;   /* parallel to the steps; NULL unless some have a label */
    StepSource step_source;
    ARRAY(PhaseSpan) phases; /* in the order of their starts */
    int64_t start_ns, end_ns;
    Range own;            /* It counts the steps that start in this time, and the other events that do. */
    bool has_shares;      /* Some event's share is not its own. */
    int64_t own_events;   /* how many events have SHARE_OWN */
    int64_t steps_before; /* Add this to a step's index to get its position in the whole trace. */
    unsigned host_types;  /* bit n is set if there is a host event of EventType n */
    unsigned host_flags;  /* the HOST_ flags that any event had when the trees were built */
    bool kernels_communicate;
    unsigned kernel_categories; /* bit n is set if there is a kernel of WorkCategory n */
    unsigned kernel_traits;     /* the KERNEL_ traits that any kernel has */
    bool ranges_cross;          /* The trees do not give the work of every range; see crossing.h. */
    bool operators_overlap; /* An operator, or an event under one, partly overlaps another of its thread. */
    ARRAY(uint32_t) transfers; /* the copies and memsets among the device events */
    bool is_only_rank;         /* No other trace or summary is read together with it. */
    bool device_timed;         /* If false, device times were not measured: they are unknown, not zero. */

    /* What model_select() chose. */
    bool whole_run;
    Launched *launched; /* parallel to the host events; it counts only the selected device events */
} Model;

/* Takes ownership of the trace, and adds the problems that it finds to the trace's health counters. Call
 * model_select() before reading the model. */
Model *model_build(Trace *trace, const ModelOptions *options);
void model_free(Model *model);

/* Selects the steps that the analyses see. Any range but WHOLE_RUN also leaves out the events that are in
 * no step. It may be called again with another range. */
void model_select(Model *model, StepRange range);

/* Makes the model what it would be without its inferred steps. Call model_select() again afterwards. */
void model_forget_inferred_steps(Model *model);

/* Loops over the `host` or `device` events together with their nodes. The bounds are read once, because
 * the compiler would otherwise have to reload them after each store to a table's cell. */
// NOLINTBEGIN(bugprone-macro-parentheses): declarators and a member
#define MODEL_FOR_EACH(index, event, node, model, side)                                                      \
    for (size_t index = 0, index##_end = (model)->trace->side.count; index < index##_end;                    \
         index = index##_end)                                                                                \
        for (const __typeof__(*(model)->side) *node = (model)->side; node; node = NULL)                      \
            for (const __typeof__(*(model)->trace->side.items) *event = (model)->trace->side.items;          \
                 index < index##_end; index++, memory_read_ahead(++event), memory_read_ahead(++node))
// NOLINTEND(bugprone-macro-parentheses)

/* Whether the views count what happens in a step. For NONE, use model_counts() or model_counts_time(). */
static inline bool model_selects(const Model *model, uint32_t step)
{
    return step == NONE ? model->whole_run : model->steps.items[step].selected;
}

static inline bool model_counts_share(const Model *model, EventShare share, uint32_t step)
{
    return share == SHARE_OWN && (__builtin_expect(model->whole_run, 1) || model_selects(model, step));
}

static inline bool model_chooses_share(const Model *model, EventShare share, uint32_t step)
{
    return share != SHARE_OF_NONE &&
           (__builtin_expect(model->whole_run, 1) || (step != NONE && model->steps.items[step].chosen));
}

/* Both take a pointer to a node or a PhaseSpan. The first tells whether the views count it. The second is
 * also true if another stretch does. A union of times needs those events too, to know what is new in its own.
 */
#define model_counts(model, node) model_counts_share(model, (node)->share, (node)->step)
#define model_chooses(model, node) model_chooses_share(model, (node)->share, (node)->step)

/* For what has no node. `step` is the one at that time. */
static inline bool model_counts_time(const Model *model, uint32_t step, int64_t time_ns)
{
    return model_selects(model, step) && (step != NONE || range_holds(model->own, time_ns));
}

/* The part of the time from its first event to its last that is the model's own. */
static inline Range model_own_span(const Model *model)
{
    Range whole = model->trace->stretch.is_part ? model->trace->stretch.extent
                                                : (Range){model->start_ns, model->end_ns};
    if (model->trace->stretch.is_part && model->trace->stretch.cut.start_ns == -TIME_LIMIT_NS)
        whole.start_ns = model->start_ns;
    if (model->trace->stretch.is_part && model->trace->stretch.reaches_end)
        whole.end_ns = model->end_ns;
    Range span = range_common(whole, model->own);
    return (Range){span.start_ns, value_max(span.start_ns, span.end_ns)};
}

/* Whether the views count a ring together with the steps that --keep-slow has saved, and not a selection. */
static inline bool model_has_saved_steps(const Model *model)
{
    return model->trace->run.saved.all_steps > 0 && model->whole_run &&
           stretch_wants_all_time(&model->trace->stretch);
}

/* The slow part of model_counted_ns(). */
int64_t model_counted_part_ns(const Model *model, uint32_t host_event);

/* How much of a host event's time the views count: all or none. The exception is a function that was made
 * from stacks. No stretch knows both ends of a long one, so each counts the part in its own time. */
static inline int64_t model_counted_ns(const Model *model, uint32_t host_event)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    if (__builtin_expect(model->host[host_event].flags & NODE_IS_CUT, 0))
        return model_counted_part_ns(model, host_event);
    return model_counts(model, &model->host[host_event]) ? event->end_ns - event->start_ns : 0;
}

static inline bool model_has(const Model *model, EventType host_type)
{
    return model->host_types & 1U << host_type;
}

static inline const char *model_name(const Model *model, NameId name)
{
    return names_text(&model->trace->names, name);
}

/* The same, but NULL for NO_NAME. */
static inline const char *model_name_or_null(const Model *model, NameId name)
{
    return name == NO_NAME ? NULL : model_name(model, name);
}

static inline NameKind model_name_kind(const Model *model, NameId name)
{
    return model->name_kinds[name];
}

/* Whether the name has one of these NAME_ traits. */
static inline bool model_name_is(const Model *model, NameId name, unsigned traits)
{
    return model->name_kinds[name].traits & traits;
}

/* Whether a device event is a kernel whose name has one of these KERNEL_ traits. */
static inline bool model_kernel_is(const Model *model, uint32_t device_event, unsigned traits)
{
    const DeviceEvent *event = &model->trace->device.items[device_event];
    return event->type == EVENT_KERNEL && model->name_kinds[event->name].kernel.traits & traits;
}

/* The host event at which the program asked for this work: its capture into a graph, or else its launch. It
 * may be NONE. */
static inline uint32_t device_node_call(const DeviceNode *node)
{
    return node->capture != NONE ? node->capture : node->launch;
}

static inline int64_t model_device_ns(const Model *model, uint32_t device_event)
{
    return model->trace->device.items[device_event].end_ns -
           model->trace->device.items[device_event].start_ns;
}

static inline const Device *model_device_of(const Model *model, uint32_t device_event)
{
    return &model->stream_devices[model->trace->device.items[device_event].stream];
}

/* Returns the kernel before (-1) or after (1) a device event in its stream, or NONE if there is none nearby.
 */
uint32_t model_kernel_beside(const Model *model, uint32_t device_event, int direction);

/* Returns CALL_OTHER for an event that is not a runtime call. */
static inline CallKind model_call_kind(const Model *model, const HostEvent *event)
{
    return event->type == EVENT_RUNTIME ? model->name_kinds[event->name].call : CALL_OTHER;
}

/* Whether a graph's launch ran this device event. */
static inline bool model_is_replayed(const Model *model, const DeviceNode *node)
{
    return node->launch != NONE &&
           model_call_kind(model, &model->trace->host.items[node->launch]) == CALL_GRAPH_LAUNCH;
}

/* Whether a host event is a collective, a send or a receive. */
static inline bool model_communicates(const Model *model, const HostEvent *event)
{
    return event->type == EVENT_COMMUNICATION ||
           (event->type == EVENT_OPERATOR && model_name_is(model, event->name, NAME_COLLECTIVE));
}

static inline bool model_is_mpi_call(const Model *model, const HostEvent *event)
{
    return event->type == EVENT_COMMUNICATION && model_name_is(model, event->name, NAME_HOST_COLLECTIVE) &&
           !model_name_is(model, event->name, NAME_PYTORCH_COLLECTIVE);
}

/* Whether a host event is open when the trace ends. An unfinished event is not, if it was cut at the end of
 * an event around it. */
bool model_is_still_open(const Model *model, uint32_t host_event);

/* A stage of model_build(). It fills Model.call_sites and Model.lines. */
void model_find_call_sites(Model *model);

/* Returns the stack of a host event, or of a near ancestor that has one, as an index into
 * StackTables.call_sites. Returns NONE if there is none, or for NONE. */
uint32_t model_call_site_of(const Model *model, uint32_t host_event);

/* Whether a host event, which may be NONE, is one of the user's native functions, made from stacks. Its line
 * is that of its first CUDA call, and says nothing about its other calls or its own code. */
bool model_is_user_function(const Model *model, uint32_t host_event);

/* The call site may be NONE. */
static inline UserLine model_line_at(const Model *model, uint32_t call_site)
{
    return call_site == NONE ? (UserLine){.frame = NONE} : model->lines[call_site];
}

/* Describes a call site's innermost frame as "Queue.get (queue.py:171)". The caller frees the result. */
char *model_frame_text(const Model *model, uint32_t call_site);

/* Returns the innermost frame of the user's own code, native or Python, under which a host event ran. Returns
 * NULL if there is none, or for NONE. */
const StackFrame *model_user_frame_of(const Model *model, uint32_t host_event);

/* Returns the "file:line" that reports show for a host event, or NULL. */
static inline const char *model_source_of(const Model *model, uint32_t host_event)
{
    uint32_t detail = model->trace->host.items[host_event].detail;
    NameId source = detail == NONE ? NO_NAME : model->trace->details.items[detail].source;
    return model_name_or_null(model, source);
}

/* Returns the innermost operator at or above a host event. Returns NONE if there is none, or if the event
 * is NONE. */
static inline uint32_t model_operator_of(const Model *model, uint32_t host_event)
{
    uint32_t owner = host_event == NONE ? NONE : model->host[host_event].owner;
    return owner != NONE && model->trace->host.items[owner].type == EVENT_OPERATOR ? owner : NONE;
}

/* Returns the innermost operator that encloses a host event, or NONE. */
static inline uint32_t model_operator_above(const Model *model, uint32_t host_event)
{
    return model_operator_of(model, model->host[host_event].parent);
}

/* Whether a host event, which may be NONE, is one of PyTorch's own operators. */
static inline bool model_is_aten(const Model *model, uint32_t host_event)
{
    return host_event != NONE && model_name_is(model, model->trace->host.items[host_event].name, NAME_ATEN);
}

/* Returns the operator that a device event belongs to. For a graph's node, that is the operator that was
 * open at its capture, if there was one. Otherwise it is the operator that launched it. */
static inline uint32_t model_device_operator(const Model *model, const DeviceNode *node)
{
    uint32_t captured_in = model_operator_of(model, node->capture);
    return captured_in != NONE ? captured_in : model_operator_of(model, node->launch);
}
