/* Property tests of host events that overlap without nesting. The expected values come from painting each
 * microsecond, and from comparing every launch with every range. */
#include "suites.h"

#include "model/self_times.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TRIALS = 500,
    THREADS = 2,
    EVENTS = 60,
    SPAN_US = 300,
    US = 1000
};

/* Each event is named after its position in the input. */
static HostEvent *add_numbered(Trace *trace, int thread, EventType type, int64_t start_us, int64_t end_us)
{
    char name[16];
    snprintf(name, sizeof name, "%zu", trace->host.count);
    HostEvent *event = array_push(&trace->host);
    *event = (HostEvent){.start_ns = start_us * US,
                         .end_ns = end_us * US,
                         .name = names_add(&trace->names, name),
                         .detail = NONE,
                         .thread = trace_thread(trace, 0, thread),
                         .type = type};
    return event;
}

/* The kernel's length in nanoseconds is the call's correlation id. */
static void launch_kernel(Trace *trace, HostEvent *call)
{
    call->correlation = trace->host.count;
    *array_push(&trace->device) = (DeviceEvent){.start_ns = call->end_ns,
                                                .end_ns = call->end_ns + call->correlation,
                                                .launch_shape = NONE,
                                                .detail = NONE,
                                                .correlation = call->correlation,
                                                .stream = trace_stream(trace, 0, 0, 7),
                                                .type = EVENT_KERNEL};
}

static Model *model_of_any_intervals(uint64_t *seed)
{
    static const EventType types[] = {EVENT_STEP,  EVENT_FORWARD,  EVENT_PYTHON,  EVENT_MODULE, EVENT_RANGE,
                                      EVENT_RANGE, EVENT_OPERATOR, EVENT_RUNTIME, EVENT_RUNTIME};
    static const unsigned range_flags[] = {0, HOST_MAY_CROSS, HOST_MAY_CROSS | HOST_CHANGES_THREAD};
    Trace *trace = trace_new();
    for (int i = 0; i < EVENTS; i++) {
        EventType type = types[random_below(seed, COUNT_OF(types))];
        int64_t start_us = random_below(seed, SPAN_US);
        int64_t end_us =
            start_us + 1 + random_below(seed, type == EVENT_RUNTIME ? 4 : 2 + SPAN_US / (1 + i % 9));
        HostEvent *event =
            add_numbered(trace, random_below(seed, THREADS), type, start_us, value_min(end_us, SPAN_US));
        event->flags = type == EVENT_RANGE ? range_flags[random_below(seed, COUNT_OF(range_flags))] : 0;
        if (type == EVENT_RUNTIME)
            launch_kernel(trace, event);
    }
    Model *model = model_build(trace, &(ModelOptions){0});
    model_select(model, WHOLE_RUN);
    return model;
}

static int64_t covered_ns(const Model *model, uint32_t thread)
{
    bool painted[SPAN_US] = {0};
    MODEL_FOR_EACH (i, event, node, model, host)
        if (event->thread == thread && !(node->flags & NODE_SET_ASIDE))
            memset(painted + event->start_ns / US, true, (event->end_ns - event->start_ns) / US);
    int64_t total_ns = 0;
    for (int time_us = 0; time_us < SPAN_US; time_us++)
        total_ns += painted[time_us] * US;
    return total_ns;
}

START_TEST(self_times_add_up_to_the_time_that_a_thread_covers)
{
    uint64_t seed = 5;
    for (int trial = 0; trial < TRIALS; trial++) {
        Model *model = model_of_any_intervals(&seed);
        int64_t *self_ns = model_self_times(model), sums_ns[THREADS] = {0};
        MODEL_FOR_EACH (i, event, node, model, host) {
            ck_assert(self_ns[i] >= 0 && self_ns[i] <= event->end_ns - event->start_ns);
            ck_assert(node->parent == NONE || node->parent < i);
            sums_ns[event->thread] += self_ns[i];
        }
        for (uint32_t thread = 0; thread < THREADS; thread++)
            ck_assert_int_eq(sums_ns[thread], covered_ns(model, thread));
        free(self_ns);
        model_free(model);
    }
}

static int64_t launched_while_open_ns(const Trace *trace, const HostEvent *range)
{
    int64_t total_ns = 0;
    ARRAY_FOR_EACH (call, &trace->host)
        if (call->start_ns >= range->start_ns && call->start_ns < range->end_ns &&
            (call->thread == range->thread || range->flags & HOST_CHANGES_THREAD))
            total_ns += call->correlation;
    return total_ns;
}

START_TEST(a_range_that_may_cross_holds_what_was_launched_while_it_was_open)
{
    uint64_t seed = 6;
    for (int trial = 0; trial < TRIALS; trial++) {
        Model *model = model_of_any_intervals(&seed);
        MODEL_FOR_EACH (i, event, node, model, host)
            if (event->flags & HOST_MAY_CROSS)
                ck_assert_int_eq(model->launched[i].device_ns, launched_while_open_ns(model->trace, event));
        model_free(model);
    }
}

/* Splits a span into operators that touch one another and their parent's edges. Each lasts at least 8 us. */
static void add_children(Trace *trace, uint32_t parent, uint32_t parents[], uint64_t *seed)
{
    int64_t start_us = trace->host.items[parent].start_ns / US,
            end_us = trace->host.items[parent].end_ns / US;
    for (int64_t longest_us = (end_us - start_us) / 2; longest_us > 8 && start_us + 8 <= end_us;) {
        int64_t until_us = value_min(start_us + 8 + random_below(seed, longest_us - 8), end_us);
        parents[trace->host.count] = parent;
        add_numbered(trace, 0, EVENT_OPERATOR, start_us, until_us);
        start_us = until_us + random_below(seed, 2);
    }
}

START_TEST(rounding_does_not_change_a_tree)
{
    uint64_t seed = 7;
    for (int trial = 0; trial < TRIALS; trial++) {
        Trace *trace = trace_new();
        uint32_t parents[SPAN_US] = {NONE};
        add_numbered(trace, 0, EVENT_OPERATOR, 1, SPAN_US);
        for (uint32_t parent = 0; parent < trace->host.count; parent++)
            add_children(trace, parent, parents, &seed);
        ARRAY_FOR_EACH (event, &trace->host) {
            event->start_ns -= random_below(&seed, 2) * US;
            event->end_ns += random_below(&seed, 2) * US;
        }
        Model *model = model_build(trace, &(ModelOptions){0});
        MODEL_FOR_EACH (i, event, node, model, host) {
            const char *parent =
                node->parent == NONE ? "-1" : model_name(model, trace->host.items[node->parent].name);
            ck_assert_uint_eq((uint32_t)strtol(parent, NULL, 10),
                              parents[strtol(model_name(model, event->name), NULL, 10)]);
        }
        model_free(model);
    }
}

SUITE(overlaps)
{
    tcase_add_test(tests, self_times_add_up_to_the_time_that_a_thread_covers);
    tcase_add_test(tests, a_range_that_may_cross_holds_what_was_launched_while_it_was_open);
    tcase_add_test(tests, rounding_does_not_change_a_tree);
}
