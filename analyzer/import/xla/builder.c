/* Converts XLA's events one at a time. */
#include "import/xla/builder.h"

#include <inttypes.h>
#include <stdlib.h>

/* Many events can refer to one long word, so the work that is done for each event must not depend on its
 * length. */
enum {
    MOST_DIGITS = 19,
    MOST_STEP_NAME_BYTES = 200
};

XlaBuilder *xla_builder_new(Trace *trace)
{
    XlaBuilder *builder = memory_zeroed(1, sizeof *builder);
    builder->trace = trace;
    *array_push(&builder->uses) = (XlaUses){0};
    return builder;
}

XlaWord xla_word(XlaBuilder *builder, const char *text, size_t length)
{
    XlaWord word = names_intern(&builder->words, text, length);
    if (word == builder->uses.count)
        *array_push(&builder->uses) = (XlaUses){0};
    return word;
}

const char *xla_word_text(const XlaBuilder *builder, XlaWord word)
{
    return names_text(&builder->words, word);
}

void xla_set_word(const XlaBuilder *builder, XlaEvent *event, XlaStat stat, XlaWord word)
{
    int64_t value = word;
    if (stat >= XLA_FIRST_NUMBER_STAT) {
        const char *text = names_text(&builder->words, word);
        value = names_length(&builder->words, word) <= MOST_DIGITS ? xla_next_number(&text) : -1;
        if (value < 0 || *text)
            return;
    }
    xla_set_stat(event, stat, value);
}

static inline bool has_stat(const XlaEvent *event, XlaStat stat)
{
    return event->present & 1U << stat;
}

static inline int64_t stat_or(const XlaEvent *event, XlaStat stat, int64_t otherwise)
{
    return has_stat(event, stat) ? event->stats[stat] : otherwise;
}

static inline XlaMeaning meaning(XlaBuilder *builder, XlaUse use, XlaWord word)
{
    uint32_t *known = &builder->uses.items[word].of[use];
    if (!*known) {
        *array_push(&builder->meanings) =
            xla_meaning_of(builder->trace, use, names_text(&builder->words, word));
        *known = builder->meanings.count;
    }
    return builder->meanings.items[*known - 1];
}

static inline XlaMeaning stat_meaning(XlaBuilder *builder, XlaUse use, const XlaEvent *event, XlaStat stat)
{
    return meaning(builder, use, stat_or(event, stat, NO_NAME));
}

static bool is_timed(const XlaEvent *event)
{
    return event->start_ns > -TIME_LIMIT_NS && event->start_ns <= event->end_ns &&
           event->end_ns < TIME_LIMIT_NS;
}

/* XLA's ids start at 0 on AMD's GPUs, and the model takes 0 for "none". XLA's own "none" is 2^32 - 1. */
static uint32_t correlation_of(const XlaEvent *event)
{
    uint32_t id = stat_or(event, XLA_STAT_CORRELATION, UINT32_MAX);
    return id == UINT32_MAX ? 0 : id ?: UINT32_MAX;
}

static void add_memory(XlaBuilder *builder, uint32_t thread, const XlaEvent *event, bool frees)
{
    Trace *trace = builder->trace;
    int64_t bytes = event->stats[XLA_STAT_ALLOCATION_BYTES],
            total = stat_or(event, XLA_STAT_BYTES_ALLOCATED, -1);
    *array_push(&trace->memory) =
        (MemoryEvent){.time_ns = event->start_ns,
                      .bytes = frees ? -bytes : bytes,
                      .address = stat_or(event, XLA_STAT_ADDRESS, 0),
                      .totals = {total < 0 ? UNKNOWN : total, UNKNOWN},
                      .place = stat_meaning(builder, XLA_USE_ALLOCATOR, event, XLA_STAT_ALLOCATOR).name,
                      .thread = thread,
                      .source = MEMORY_FRAMEWORK_ALLOCATED};
}

static bool describes_memory(const XlaEvent *event)
{
    return stat_or(event, XLA_STAT_ALLOCATOR, NO_NAME) != NO_NAME &&
           stat_or(event, XLA_STAT_ALLOCATION_BYTES, -1) >= 0;
}

/* The model reads a step's number from the end of its name, so "train" with step_num 5 becomes "train 5". */
static XlaMeaning step_meaning(XlaBuilder *builder, const XlaEvent *event)
{
    const char *text = names_text(&builder->words, event->name);
    char *name = memory_format("%.*s %" PRId64, xla_length_up_to(text, MOST_STEP_NAME_BYTES), text,
                               event->stats[XLA_STAT_STEP]);
    XlaMeaning step = {.name = names_add(&builder->trace->names, name), .type = EVENT_STEP};
    free(name);
    return step;
}

static inline XlaMeaning host_meaning(XlaBuilder *builder, const XlaEvent *event)
{
    if (has_stat(event, XLA_STAT_CORRELATION))
        return meaning(builder, XLA_USE_CALL_NAME, event->name);
    if (stat_or(event, XLA_STAT_STEP, -1) >= 0)
        return step_meaning(builder, event);
    XlaMeaning host = meaning(builder, XLA_USE_HOST_NAME, event->name);
    if (host.type != EVENT_RANGE || !event->present)
        return host;
    if (has_stat(event, XLA_STAT_HLO_OP) ||
        stat_meaning(builder, XLA_USE_TF_OP, event, XLA_STAT_LONG_NAME).name == host.name)
        host.type = EVENT_OPERATOR;
    else if (has_stat(event, XLA_STAT_SOURCE)) /* Only XLA's own C++ code states its source file. */
        host.type = EVENT_INTERNAL;
    return host;
}

/* A range inside XLA's compiler or executor is not the user's, unless XLA has called back into Python. */
static inline void follow_runtime(XlaLine *line, const XlaEvent *event, XlaMeaning *host)
{
    bool is_inside = event->start_ns >= line->runtime_start_ns && event->start_ns < line->runtime_end_ns &&
                     event->end_ns <= line->runtime_end_ns;
    if (is_inside && host->type == EVENT_RANGE) {
        host->type = EVENT_INTERNAL;
    } else if (is_inside && host->type == EVENT_PYTHON) {
        line->runtime_end_ns = line->runtime_start_ns;
    } else if (!is_inside && (host->holds_runtime_ranges || host->type == EVENT_OPERATOR)) {
        line->runtime_start_ns = event->start_ns;
        line->runtime_end_ns = event->end_ns;
    }
}

static void add_host(XlaBuilder *builder, XlaLine *line, const XlaEvent *event)
{
    Trace *trace = builder->trace;
    if (line->index == NONE)
        line->index = trace_thread(trace, 0, line->id);
    if (line->index == NONE || !is_timed(event)) {
        trace->health[HEALTH_SKIPPED_EVENTS]++;
        return;
    }
    XlaMeaning host = host_meaning(builder, event);
    follow_runtime(line, event, &host);
    bool is_memory = host.type == XLA_TYPE_ALLOCATION || host.type == XLA_TYPE_DEALLOCATION;
    if (is_memory && describes_memory(event))
        add_memory(builder, line->index, event, host.type == XLA_TYPE_DEALLOCATION);
    else
        *array_push(&trace->host) = (HostEvent){.start_ns = event->start_ns,
                                                .end_ns = event->end_ns,
                                                .name = host.name,
                                                .correlation = correlation_of(event),
                                                .detail = NONE,
                                                .thread = line->index,
                                                .type = is_memory ? EVENT_INTERNAL : host.type,
                                                .flags = host.flags};
}

static uint8_t device_type(const XlaEvent *event, uint8_t type_by_name)
{
    return has_stat(event, XLA_STAT_MEMCPY_DETAILS)   ? EVENT_MEMCPY
           : has_stat(event, XLA_STAT_MEMSET_DETAILS) ? EVENT_MEMSET
           : has_stat(event, XLA_STAT_KERNEL_DETAILS) ? EVENT_KERNEL
                                                      : type_by_name;
}

/* Inside a command buffer, XLA may name only the buffer. It names the kernels that it generates after their
 * operators, so the kernel's name stands in. */
static XlaOperator operator_of(XlaBuilder *builder, const XlaEvent *event, const DeviceEvent *added)
{
    if (!has_stat(event, XLA_STAT_HLO_OP))
        return (XlaOperator){.name = stat_meaning(builder, XLA_USE_TF_OP, event, XLA_STAT_TF_OP).name};
    XlaMeaning hlo = stat_meaning(builder, XLA_USE_HLO_OP, event, XLA_STAT_HLO_OP);
    if (hlo.type != XLA_TYPE_COMMAND_BUFFER)
        return (XlaOperator){.name = hlo.name};
    return (XlaOperator){.name = added->type == EVENT_KERNEL ? added->name : NO_NAME,
                         .in_command_buffer = true};
}

static void add_device_details(XlaBuilder *builder, const XlaEvent *event, DeviceEvent *added)
{
    if (added->type == EVENT_KERNEL) {
        added->launch_shape =
            stat_meaning(builder, XLA_USE_KERNEL_DETAILS, event, XLA_STAT_KERNEL_DETAILS).launch_shape;
        added->detail = NONE;
        return;
    }
    XlaStat stat = added->type == EVENT_MEMCPY ? XLA_STAT_MEMCPY_DETAILS : XLA_STAT_MEMSET_DETAILS;
    XlaMeaning copy = stat_meaning(builder, XLA_USE_COPY_DETAILS, event, stat);
    added->bytes = copy.bytes;
    added->flags |= copy.flags;
}

static void add_device(XlaBuilder *builder, XlaLine *line, const XlaEvent *event)
{
    Trace *trace = builder->trace;
    XlaMeaning named = meaning(builder, XLA_USE_DEVICE_NAME, event->name);
    uint8_t type = device_type(event, named.type);
    if (type == XLA_TYPE_NO_WORK)
        return;
    if (line->index == NONE)
        line->index = trace_stream(trace, 0, line->device, line->id);
    bool timed = is_timed(event);
    DeviceEvent *added = array_push(&trace->device);
    *added = (DeviceEvent){.start_ns = timed ? event->start_ns : 0,
                           .end_ns = timed ? event->end_ns : 0,
                           .name = named.name,
                           .correlation = correlation_of(event),
                           .stream = line->index,
                           .type = type,
                           .direction = type == EVENT_MEMCPY ? named.direction : DIRECTION_UNKNOWN,
                           .flags = timed ? 0 : DEVICE_UNTIMED};
    add_device_details(builder, event, added);
    XlaOperator owner = operator_of(builder, event, added);
    owner.device_event = trace->device.count - 1;
    if (owner.name != NO_NAME)
        *array_push(&builder->operators) = owner;
}

void xla_add_event(XlaBuilder *builder, XlaLine *line, const XlaEvent *event)
{
    if (line->kind == XLA_LINE_THREAD)
        add_host(builder, line, event);
    else if (line->kind == XLA_LINE_STREAM)
        add_device(builder, line, event);
    else if (line->kind == XLA_LINE_UNREAD)
        builder->unread_events++;
}

/* On the CPU, nothing links an operator to the call that queued it, so a step cannot be given its work. */
static void note_work_after_steps(Trace *trace)
{
    int64_t steps_end_ns = UNKNOWN, during_ns = 0, after_ns = 0;
    ARRAY_FOR_EACH (event, &trace->host)
        if (event->type == EVENT_STEP)
            steps_end_ns = value_max(steps_end_ns, event->end_ns);
    if (steps_end_ns == UNKNOWN)
        return;
    ARRAY_FOR_EACH (event, &trace->host) {
        int64_t *sum_ns = event->start_ns < steps_end_ns ? &during_ns : &after_ns;
        if (event->type == EVENT_OPERATOR)
            *sum_ns = value_add(*sum_ns, event->end_ns - event->start_ns);
    }
    if (after_ns > during_ns)
        trace_add_note(trace,
                       "Most of the operators' time lies after the last step, so the steps may only queue "
                       "the work. To time it, call jax.block_until_ready() inside each step.");
}

void xla_builder_finish(XlaBuilder *builder)
{
    Trace *trace = builder->trace;
    if (trace->device.count > 0) {
        xla_join_threads(trace);
        xla_add_waits(trace);
    } else {
        note_work_after_steps(trace);
    }
    xla_add_operators(builder);
    trace->health[HEALTH_UNREAD_DEVICE_EVENTS] += builder->unread_events;
    if (builder->unread_events > 0)
        trace_add_note(trace, "The file has device work that is not on a GPU's stream, such as a TPU's. "
                              "kernspan cannot read it, so it is in no table.");
    trace->run.format = names_add(&trace->names, "xla");
    trace_set_device_timing(trace, trace->device.count ? DEVICE_TIMING_PROFILER : DEVICE_TIMING_NONE);
    names_free(&builder->words);
    array_free(&builder->uses);
    array_free(&builder->meanings);
    array_free(&builder->operators);
    free(builder);
}
