/* Tests sorting, trees and launches against naive versions that compare every pair of events. */
#include "suites.h"

#include "model/model.h"
#include "model/sort.h"

#include <stdlib.h>

enum {
    TRIALS = 200,
    THREADS = 3,
    SPAN_NS = 400
};

static uint32_t add_host(Trace *trace, int thread, EventType type, const char *name, int64_t start_ns,
                         int64_t end_ns)
{
    *array_push(&trace->host) = (HostEvent){.start_ns = start_ns,
                                            .end_ns = end_ns,
                                            .name = names_add(&trace->names, name),
                                            .detail = NONE,
                                            .thread = trace_thread(trace, 0, thread),
                                            .type = type};
    return trace->host.count - 1;
}

static uint32_t add_kernel(Trace *trace, uint32_t correlation, int64_t start_ns, int64_t end_ns)
{
    *array_push(&trace->device) = (DeviceEvent){.start_ns = start_ns,
                                                .end_ns = end_ns,
                                                .launch_shape = NONE,
                                                .detail = NONE,
                                                .name = names_add(&trace->names, "kernel"),
                                                .correlation = correlation,
                                                .stream = trace_stream(trace, 0, 0, 7),
                                                .type = EVENT_KERNEL};
    return trace->device.count - 1;
}

static uint32_t add_launch(Trace *trace, int thread, uint32_t correlation, int64_t start_ns, int64_t end_ns)
{
    uint32_t launch = add_host(trace, thread, EVENT_RUNTIME, "launch", start_ns, end_ns);
    trace->host.items[launch].correlation = correlation;
    return launch;
}

static Model *build(Trace *trace)
{
    Model *model = model_build(trace, &(ModelOptions){0});
    model_select(model, WHOLE_RUN);
    return model;
}

static void shuffle_host(Trace *trace, uint64_t *seed)
{
    for (size_t i = trace->host.count; i > 1; i--) {
        HostEvent *other = &trace->host.items[random_below(seed, i)];
        HostEvent last = trace->host.items[i - 1];
        trace->host.items[i - 1] = *other;
        *other = last;
    }
}

static bool encloses(const HostEvent *a, const HostEvent *b)
{
    bool same_span = a->start_ns == b->start_ns && a->end_ns == b->end_ns;
    return a->thread == b->thread && a->start_ns <= b->start_ns && b->end_ns <= a->end_ns &&
           (!same_span || a->type < b->type);
}

static bool fits_among(const Trace *trace, const HostEvent *event)
{
    for (const HostEvent *other = trace->host.items; other < event; other++) {
        bool apart = other->thread != event->thread || other->end_ns <= event->start_ns ||
                     event->end_ns <= other->start_ns;
        if (!apart && !encloses(other, event) && !encloses(event, other))
            return false;
    }
    return true;
}

/* Makes random events, and keeps those that nest properly with all earlier ones. Each call gets a kernel. */
static Trace *random_trace(uint64_t *seed)
{
    static const EventType types[] = {EVENT_RANGE, EVENT_OPERATOR, EVENT_OPERATOR_INNER, EVENT_RUNTIME};
    Trace *trace = trace_new();
    for (uint32_t attempt = 1; attempt < 300; attempt++) {
        int64_t start_ns = random_below(seed, SPAN_NS / 4) * 4;
        int64_t end_ns = start_ns + 4 + random_below(seed, 1 + SPAN_NS / attempt) * 4;
        EventType type = types[random_below(seed, COUNT_OF(types))];
        const char *name = type == EVENT_RUNTIME ? "launch" : random_below(seed, 2) ? "a" : "b";
        uint32_t index = add_host(trace, random_below(seed, THREADS), type, name, start_ns, end_ns);
        if (!fits_among(trace, &trace->host.items[index])) {
            trace->host.count--;
        } else if (type == EVENT_RUNTIME) {
            trace->host.items[index].correlation = attempt << random_below(seed, 2) * 16;
            int64_t run_ns = random_below(seed, SPAN_NS);
            add_kernel(trace, trace->host.items[index].correlation, run_ns, run_ns + attempt);
        }
    }
    shuffle_host(trace, seed);
    return trace;
}

static void check_node(const Model *model, uint32_t index)
{
    const HostEvent *events = model->trace->host.items;
    uint32_t parent = NONE;
    uint32_t owner = events[index].type == EVENT_OPERATOR ? index : NONE;
    bool repeated = false;
    int64_t device_ns = 0;
    for (uint32_t other = 0; other < model->trace->host.count; other++) {
        if (encloses(&events[other], &events[index])) {
            if (parent == NONE || encloses(&events[parent], &events[other]))
                parent = other;
            if (events[other].type == EVENT_OPERATOR &&
                (owner == NONE || encloses(&events[owner], &events[other])))
                owner = other;
            repeated |= events[other].name == events[index].name && events[other].type == events[index].type;
        }
        if (other == index || encloses(&events[index], &events[other]))
            ARRAY_FOR_EACH (kernel, &model->trace->device)
                device_ns +=
                    kernel->correlation == events[other].correlation ? kernel->end_ns - kernel->start_ns : 0;
    }
    ck_assert_uint_eq(model->host[index].parent, parent);
    ck_assert_uint_eq(model_operator_of(model, index), owner);
    ck_assert_int_eq(model->launched[index].device_ns, device_ns);
    if (events[index].type != EVENT_RUNTIME)
        ck_assert_int_eq((model->host[index].flags & NODE_REPEATED) != 0, repeated);
}

START_TEST(trees_agree_with_comparing_every_pair)
{
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        Model *model = build(random_trace(&seed));
        ck_assert_uint_gt(model->trace->host.count, 50);
        for (uint32_t i = 0; i < model->trace->host.count; i++)
            check_node(model, i);
        ck_assert_int_eq(model->trace->health[HEALTH_MISNESTED_RANGES], 0);
        ck_assert_int_eq(model->trace->health[HEALTH_UNMATCHED_DEVICE_EVENTS], 0);
        model_free(model);
    }
}

/* The test stores each event's position in the input as its correlation id. */
static int compare_in_full(const void *left, const void *right)
{
    const HostEvent *a = left;
    const HostEvent *b = right;
    const int64_t differences[] = {a->start_ns - b->start_ns, b->end_ns - a->end_ns,
                                   (int)a->type - (int)b->type, (int64_t)a->correlation - b->correlation};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

START_TEST(sorting_agrees_with_qsort_on_any_degree_of_disorder)
{
    uint64_t seed = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        Trace *trace = trace_new();
        uint64_t run_length = 1 + random_below(&seed, 300);
        uint64_t disorder = UINT64_C(1) << random_below(&seed, 50);
        int64_t time_ns = 0;
        for (uint32_t i = 0, count = 1 + random_below(&seed, 1000); i < count; i++) {
            time_ns +=
                random_below(&seed, run_length) ? random_below(&seed, 3) : -random_below(&seed, disorder);
            add_host(trace, 0, EVENT_RANGE + random_below(&seed, 2), "a", time_ns,
                     time_ns + random_below(&seed, 2));
            trace->host.items[i].correlation = i;
        }
        size_t bytes = trace->host.count * sizeof(HostEvent);
        HostEvent *expected = memcpy(memory_new(bytes, 1), trace->host.items, bytes);
        qsort(expected, trace->host.count, sizeof *expected, compare_in_full);
        trace_sort(trace);
        ck_assert(memcmp(expected, trace->host.items, bytes) == 0);
        free(expected);
        trace_free(trace);
    }
}

START_TEST(a_reused_correlation_id_means_the_latest_call_before_the_kernel)
{
    Trace *trace = trace_new();
    add_launch(trace, 1, 9, 0, 5);
    add_launch(trace, 1, 9, 100, 105);
    add_kernel(trace, 9, 110, 112);
    add_kernel(trace, 9, 50, 57);
    Model *model = build(trace);
    ck_assert_int_eq(model->launched[0].kernel_ns, 7);
    ck_assert_int_eq(model->launched[1].kernel_ns, 2);
    model_free(model);
}

START_TEST(a_call_that_ends_after_its_operator_is_still_its_child)
{
    Trace *trace = trace_new();
    add_host(trace, 1, EVENT_OPERATOR, "mm", 0, 10);
    add_launch(trace, 1, 1, 8, 11);
    add_kernel(trace, 1, 20, 50);
    Model *model = build(trace);
    ck_assert_int_eq(model->launched[0].kernel_ns, 30);
    ck_assert_int_eq(trace->health[HEALTH_MISNESTED_RANGES], 1);
    model_free(model);
}

START_TEST(calls_of_zero_length_are_siblings_of_adjacent_calls)
{
    Trace *trace = trace_new();
    add_host(trace, 1, EVENT_OPERATOR, "mm", 0, 5);
    add_launch(trace, 1, 1, 3, 3);
    add_launch(trace, 1, 2, 3, 5);
    add_launch(trace, 1, 3, 5, 5);
    Model *model = build(trace);
    for (int call = 1; call <= 3; call++)
        ck_assert_uint_eq(model->host[call].parent, 0);
    model_free(model);
}

START_TEST(a_graph_node_counts_for_its_capture_and_once_for_a_common_ancestor)
{
    Trace *trace = trace_new();
    add_launch(trace, 1, 2, 52, 54);
    add_host(trace, 1, EVENT_OPERATOR, "replay", 50, 60);
    uint32_t captured = add_launch(trace, 1, 1, 12, 14);
    add_host(trace, 1, EVENT_OPERATOR, "linear", 10, 20);
    add_host(trace, 1, EVENT_RANGE, "main", 0, 100);
    *array_push(&trace->captures) = (CaptureLink){add_kernel(trace, 2, 70, 79), captured};
    add_kernel(trace, 2, 60, 61);
    Model *model = build(trace);
    const int64_t expected_ns[] = {10, 9, 0, 10, 10}; /* main, linear, its call, replay, its call */
    for (size_t i = 0; i < COUNT_OF(expected_ns); i++)
        ck_assert_int_eq(model->launched[i].device_ns, expected_ns[i]);
    ck_assert_uint_eq(model_device_operator(model, &model->device[0]), 3);
    ck_assert_uint_eq(model_device_operator(model, &model->device[1]), 1);
    model_free(model);
}

START_TEST(nesting_may_be_very_deep)
{
    enum {
        DEPTH = 200000
    };
    Trace *trace = trace_new();
    for (int i = DEPTH; i > 0; i--)
        add_host(trace, 1, EVENT_OPERATOR, "a", i, 3 * DEPTH - i);
    add_launch(trace, 1, 1, DEPTH + 1, DEPTH + 2);
    add_kernel(trace, 1, DEPTH + 5, DEPTH + 9);
    Model *model = build(trace);
    ck_assert_int_eq(model->launched[0].kernel_ns, 4);
    ck_assert_uint_eq(model->host[DEPTH].parent, DEPTH - 1);
    model_free(model);
}

SUITE(model)
{
    tcase_add_test(tests, trees_agree_with_comparing_every_pair);
    tcase_add_test(tests, sorting_agrees_with_qsort_on_any_degree_of_disorder);
    tcase_add_test(tests, a_reused_correlation_id_means_the_latest_call_before_the_kernel);
    tcase_add_test(tests, a_call_that_ends_after_its_operator_is_still_its_child);
    tcase_add_test(tests, calls_of_zero_length_are_siblings_of_adjacent_calls);
    tcase_add_test(tests, a_graph_node_counts_for_its_capture_and_once_for_a_common_ancestor);
    tcase_add_test(tests, nesting_may_be_very_deep);
}
