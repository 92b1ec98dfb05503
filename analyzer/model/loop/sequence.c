#include "model/loop/sequence.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    CACHED_SYMBOLS = 1024,
    POLLS_OF_A_WAIT = 8,
    POLLING_NS_OF_A_WAIT = 500000,
    LEAST_SHARE_OF_LAUNCHES = 8 /* A thread with less than 1/8 of the busiest one's launches is a helper. */
};

/* The device work of one host event. Zeroed, it is no work. */
typedef struct {
    uint32_t after_device_event; /* 1 + the index of the device event that stands for the work */
    float kernel_ns;
} Work;

typedef struct {
    uint64_t names, place;
    uint32_t after_symbol; /* 1 + the symbol, or 0 if the entry is empty */
} CachedSymbol;

typedef struct {
    uint64_t names, place;
} SymbolKey;

typedef struct {
    CallSequence sequence;
    Work *work; /* for each host event */
    /* Most kernels have one symbol. So the first with each kernel's name is in an array, and a map has the
     * rest. */
    uint32_t *symbol_by_kernel;
    IdMap symbols;
    ARRAY(SymbolKey) keys; /* for each symbol */
    CachedSymbol cache[CACHED_SYMBOLS];
} Builder;

/* A graph's branches start in any order, so its kernel with the lowest name stands for it. */
static Work *work_of_host_events(const Model *model)
{
    const DeviceEvent *events = model->trace->device.items;
    Work *all = memory_new(model->trace->host.count, sizeof *all);
    /* A page that is first read and then written faults twice. */
    memset(all, 0, model->trace->host.count * sizeof *all);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (node->launch == NONE)
            continue;
        Work *work = &all[node->launch];
        const DeviceEvent *known = work->after_device_event ? &events[work->after_device_event - 1] : NULL;
        if (!known || event->type < known->type || (event->type == known->type && event->name < known->name))
            work->after_device_event = i + 1;
        if (event->type == EVENT_KERNEL)
            work->kernel_ns += (float)model_device_ns(model, i);
    }
    return all;
}

/* PyTorch's collectives run on threads of their own, once for each bucket of gradients. */
static bool is_programs_collective(const Model *model, const HostEvent *event)
{
    return event->type == EVENT_COMMUNICATION && !model_name_is(model, event->name, NAME_PYTORCH_COLLECTIVE);
}

static bool works(const Builder *builder, uint32_t index)
{
    const Model *model = builder->sequence.model;
    const HostEvent *event = &model->trace->host.items[index];
    uint32_t after = builder->work[index].after_device_event;
    return !(event->flags & HOST_CAPTURED) &&
           (call_kind_launches(model_call_kind(model, event)) || is_programs_collective(model, event) ||
            (after && model->trace->device.items[after - 1].type == EVENT_KERNEL));
}

/* Of the threads that do a good share of the work, this takes the one that began first. So with a thread for
 * each GPU, no work of the loop comes before its first step. */
static uint32_t driving_thread(const Builder *builder)
{
    const Model *model = builder->sequence.model;
    size_t thread_count = model->trace->threads.count;
    if (thread_count == 1)
        return 0;
    uint32_t *counts = memory_zeroed(thread_count, sizeof *counts),
             *firsts = memory_new_indexes(thread_count);
    uint32_t most = 0, chosen = NONE;
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (node->phase == EVENT_BACKWARD || !works(builder, i))
            continue;
        firsts[event->thread] = value_min(firsts[event->thread], i);
        most = value_max(most, ++counts[event->thread]);
    }
    for (uint32_t thread = 0; thread < thread_count; thread++)
        if (counts[thread] > most / LEAST_SHARE_OF_LAUNCHES &&
            (chosen == NONE || firsts[thread] < firsts[chosen]))
            chosen = thread;
    free(counts);
    free(firsts);
    return chosen;
}

/* A download to pageable memory waits, even if its call is asynchronous. */
static unsigned traits_of_work(const Model *model, const DeviceEvent *work)
{
    if (work->type != EVENT_KERNEL && work->direction == DIRECTION_D2H)
        return SYMBOL_DOWNLOADS | (work->flags & DEVICE_PAGEABLE ? SYMBOL_WAITS : 0);
    if (work->type != EVENT_KERNEL)
        return work->direction == DIRECTION_H2D ? SYMBOL_UPLOADS : 0;
    WorkCategory category = model_name_kind(model, work->name).kernel.category;
    bool normalizes =
        category == CATEGORY_NORMALIZATION || category == CATEGORY_SOFTMAX || category == CATEGORY_ATTENTION;
    return SYMBOL_WORKS | (work_multiplies_matrices(category) ? SYMBOL_MULTIPLIES : 0) |
           (normalizes ? SYMBOL_NORMALIZES : 0) | (category == CATEGORY_ATTENTION ? SYMBOL_ATTENDS : 0) |
           (category == CATEGORY_OPTIMIZER ? SYMBOL_TRAINS : 0);
}

/* Returns 0 for a call that is in the sequence only if it has device work. */
static unsigned traits_of_call(const Model *model, const HostEvent *event)
{
    if (is_programs_collective(model, event))
        return SYMBOL_WORKS | (model_name_is(model, event->name, NAME_HOST_COLLECTIVE) ? SYMBOL_WAITS : 0);
    CallKind kind = model_call_kind(model, event);
    if (call_kind_may_block(kind) && kind != CALL_ASYNC_COPY)
        return SYMBOL_WAITS;
    return call_kind_launches(kind) ? SYMBOL_WORKS : kind == CALL_ALLOCATE ? SYMBOL_ALLOCATES : 0;
}

/* A new symbol gets the next number. The low half of `names` is the device event's name. */
static uint32_t find_symbol(Builder *builder, SymbolKey key)
{
    uint32_t *symbol = &builder->symbol_by_kernel[(uint32_t)key.names];
    if (*symbol < builder->keys.count && memcmp(&builder->keys.items[*symbol], &key, sizeof key) != 0)
        symbol = id_map_at(&builder->symbols, key.names, key.place);
    if (*symbol == NONE) {
        *symbol = builder->keys.count;
        *array_push(&builder->keys) = key;
    }
    return *symbol;
}

static inline uint32_t symbol_of(Builder *builder, uint64_t names, uint64_t place)
{
    CachedSymbol *cached = &builder->cache[(names + (names >> 32) * 31 + place) % CACHED_SYMBOLS];
    if (!cached->after_symbol || cached->names != names || cached->place != place)
        *cached = (CachedSymbol){names, place, find_symbol(builder, (SymbolKey){names, place}) + 1};
    return cached->after_symbol - 1;
}

static inline void add_call(Builder *builder, uint32_t index)
{
    CallSequence *sequence = &builder->sequence;
    const Trace *trace = sequence->model->trace;
    Work work = builder->work[index];
    const DeviceEvent *device =
        work.after_device_event ? &trace->device.items[work.after_device_event - 1] : NULL;
    uint64_t names = (uint64_t)trace->host.items[index].name << 32 | (device ? device->name : NO_NAME);
    uint64_t place =
        device ? (uint64_t)device->direction << 32 | (uint32_t)trace->streams.items[device->stream].device
               : 0;
    if (!device && trace->host.items[index].type == EVENT_COMMUNICATION &&
        trace->host.items[index].detail != NONE)
        place = trace->details.items[trace->host.items[index].detail].communicator;
    uint32_t symbol = symbol_of(builder, names, place), position = sequence->calls.count;
    if (symbol == sequence->symbols.count)
        *array_push(&sequence->symbols) =
            (Symbol){.traits = traits_of_call(sequence->model, &trace->host.items[index]) |
                               (device ? traits_of_work(sequence->model, device) : 0),
                     .first = position};
    sequence->symbols.items[symbol].last = position;
    *array_push(&sequence->calls) = (SequenceCall){symbol, index, work.kernel_ns};
    sequence->launches += sequence_call_is(sequence, position, SYMBOL_WORKS);
    sequence->kernel_ns += work.kernel_ns;
}

/* The thread sleeps while autograd's threads run the backward pass. One symbol stands for all of that. */
static void add_backward_pass(Builder *builder, uint32_t index)
{
    CallSequence *sequence = &builder->sequence;
    uint32_t symbol = symbol_of(builder, 0, UINT64_MAX), position = sequence->calls.count;
    if (symbol == sequence->symbols.count)
        *array_push(&sequence->symbols) = (Symbol){.traits = SYMBOL_TRAINS, .first = position};
    else if (sequence_symbol(sequence, position - 1) == symbol)
        return;
    sequence->symbols.items[symbol].last = position;
    *array_push(&sequence->calls) = (SequenceCall){symbol, index, 0};
}

/* The polls since the last other call. */
typedef struct {
    unsigned count;
    int64_t start_ns;
    bool is_wait;
} Polls;

/* Libraries poll at any time. Polls in a row are a wait once they are many, or have gone on for some time. */
static bool begins_wait(Polls *polls, const HostEvent *poll)
{
    if (polls->count++ == 0)
        polls->start_ns = poll->start_ns;
    if (polls->is_wait)
        return false;
    polls->is_wait =
        polls->count == POLLS_OF_A_WAIT || poll->start_ns - polls->start_ns >= POLLING_NS_OF_A_WAIT;
    return polls->is_wait;
}

static void add_calls(Builder *builder)
{
    const Model *model = builder->sequence.model;
    Polls polls = {0};
    array_reserve(&builder->sequence.calls, model->threads[builder->sequence.thread].events);
    MODEL_FOR_EACH (i, event, node, model, host) {
        bool has_work = builder->work[i].after_device_event;
        if (event->thread != builder->sequence.thread) {
            if (has_work && node->phase == EVENT_BACKWARD)
                add_backward_pass(builder, i);
            continue;
        }
        if ((event->type != EVENT_RUNTIME && event->type != EVENT_COMMUNICATION && !has_work) ||
            event->flags & HOST_CAPTURED)
            continue;
        bool is_poll = model_call_kind(model, event) == CALL_POLL;
        if (!is_poll)
            polls = (Polls){0};
        if (has_work || (is_poll ? begins_wait(&polls, event) : traits_of_call(model, event) != 0))
            add_call(builder, i);
    }
}

CallSequence sequence_of(const Model *model)
{
    if (!model_has(model, EVENT_RUNTIME) && !model_has(model, EVENT_COMMUNICATION))
        return (CallSequence){0};
    Builder builder = {.sequence.model = model,
                       .work = work_of_host_events(model),
                       .symbol_by_kernel = memory_new_indexes(names_limit(&model->trace->names))};
    builder.sequence.thread = driving_thread(&builder);
    if (builder.sequence.thread != NONE)
        add_calls(&builder);
    free(builder.work);
    free(builder.symbol_by_kernel);
    id_map_free(&builder.symbols);
    array_free(&builder.keys);
    return builder.sequence;
}

void sequence_free(CallSequence *sequence)
{
    array_free(&sequence->calls);
    array_free(&sequence->symbols);
}

bool sequence_in_one_pass(const CallSequence *sequence, size_t position, size_t later)
{
    const Model *model = sequence->model;
    const HostEvent *events = model->trace->host.items;
    int64_t later_ns = events[sequence->calls.items[later].host_event].start_ns;
    for (uint32_t at = sequence->calls.items[position].host_event; at != NONE; at = model->host[at].parent) {
        EventType type = events[at].type;
        bool is_pass = type == EVENT_MODULE || (event_type_is_phase(type) && type != EVENT_EVALUATION) ||
                       (type == EVENT_OPERATOR && !trace_is_stack_function(model->trace, &events[at]));
        if (is_pass && events[at].end_ns > later_ns)
            return true;
    }
    return false;
}

static bool is_named_as_layer(const char *name)
{
    static const char *const words[] = {"layer", "block"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (const char *at = name; (at = strcasestr(at, words[i]));) {
            at += strlen(words[i]);
            if (isdigit((unsigned char)at[strspn(at, "s._ /:#[")]))
                return true;
        }
    }
    return false;
}

bool sequence_names_layers(const CallSequence *sequence, size_t first, size_t second, size_t third)
{
    const HostEvent *events = sequence->model->trace->host.items;
    const SequenceCall *calls = sequence->calls.items;
    NameId layer = NO_NAME;
    for (size_t i = calls[first].host_event; i < calls[second].host_event && layer == NO_NAME; i++)
        if ((events[i].type == EVENT_RANGE || events[i].type == EVENT_MODULE) &&
            is_named_as_layer(model_name(sequence->model, events[i].name)))
            layer = events[i].name;
    for (size_t i = calls[second].host_event; i < calls[third].host_event && layer != NO_NAME; i++)
        if (events[i].name == layer)
            return false;
    return layer != NO_NAME;
}
