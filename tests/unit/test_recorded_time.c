/* Tests which pauses are left when two processes become one trace. */
#include "suites.h"

#include "model/trace.h"

/* A process whose one event lasts for all of `life`, with one pause unless that is empty. */
static Trace *process(bool uses_device, Range life, Range pause)
{
    Trace *trace = trace_new();
    if (uses_device)
        *array_push(&trace->device) = (DeviceEvent){.start_ns = life.start_ns,
                                                    .end_ns = life.end_ns,
                                                    .type = EVENT_MEMSET,
                                                    .stream = trace_stream(trace, 0, 0, 7)};
    else
        *array_push(&trace->host) = (HostEvent){.start_ns = life.start_ns,
                                                .end_ns = life.end_ns,
                                                .detail = NONE,
                                                .type = EVENT_RANGE,
                                                .thread = trace_thread(trace, 1, 1)};
    range_set_add(&trace->pauses, pause.start_ns, pause.end_ns);
    return trace;
}

static void expect_pause(Trace *trace, Trace *part, Range pause)
{
    ck_assert(trace_absorb(trace, part));
    ck_assert_uint_eq(trace->pauses.count, 1);
    ck_assert_int_eq(trace->pauses.items[0].start_ns, pause.start_ns);
    ck_assert_int_eq(trace->pauses.items[0].end_ns, pause.end_ns);
    trace_free(trace);
}

static const Range LIFE = {0, 100}, PAUSE = {20, 60};

START_TEST(a_helper_changes_no_pause)
{
    expect_pause(process(true, LIFE, PAUSE), process(false, LIFE, (Range){0}), PAUSE);
    expect_pause(process(true, LIFE, PAUSE), process(false, LIFE, (Range){70, 80}), PAUSE);
    expect_pause(process(false, LIFE, (Range){70, 80}), process(true, LIFE, PAUSE), PAUSE);
}

START_TEST(a_process_that_records_the_device_ends_the_pause_of_another)
{
    expect_pause(process(true, LIFE, PAUSE), process(true, LIFE, (Range){40, 90}), (Range){40, 60});
    expect_pause(process(true, (Range){0, 30}, (Range){0}), process(true, LIFE, PAUSE), (Range){30, 60});
}

SUITE(recorded_time)
{
    tcase_add_test(tests, a_helper_changes_no_pause);
    tcase_add_test(tests, a_process_that_records_the_device_ends_the_pause_of_another);
}
