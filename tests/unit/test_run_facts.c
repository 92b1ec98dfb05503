/* Tests the typed facts about a run: its exit status, its memory places and its devices. */
#include "round_trip.h"

#include <signal.h>

static const struct {
    const char *text;
    ExitStatus status;
    bool is_failure;
} STATUSES[] = {
    {"", {ENDING_UNKNOWN, 0}, false},
    {"exit 0", {ENDING_EXIT, 0}, false},
    {"exit 137", {ENDING_EXIT, 137}, true},
    {"SIGKILL", {ENDING_SIGNAL, SIGKILL}, true},
    {"SIGTERM", {ENDING_SIGNAL, SIGTERM}, false},
    {"SIGINT", {ENDING_SIGNAL, SIGINT}, false},
    {"signal 40", {ENDING_SIGNAL, 40}, true},
    {"exec", {ENDING_EXEC, 0}, false},
    {"running", {ENDING_RUNNING, 0}, false},
    {"cut short", {ENDING_CUT_SHORT, 0}, false},
};

START_TEST(an_exit_status_converts_to_text_and_back)
{
    ExitStatus parsed = exit_status_parse(STATUSES[_i].text);
    ExitStatusText text = exit_status_text(STATUSES[_i].status);
    ck_assert_int_eq(parsed.ending, STATUSES[_i].status.ending);
    ck_assert_int_eq(parsed.number, STATUSES[_i].status.number);
    ck_assert_str_eq(text.text, STATUSES[_i].text);
    ck_assert_int_eq(exit_status_is_failure(parsed), STATUSES[_i].is_failure);
}

START_TEST(other_text_is_an_unknown_status_but_an_unknown_signal_is_a_failure)
{
    ck_assert_int_eq(exit_status_parse(NULL).ending, ENDING_UNKNOWN);
    ck_assert_int_eq(exit_status_parse("exit 1 2").ending, ENDING_UNKNOWN);
    ck_assert(exit_status_is_failure(exit_status_parse("SIGEMT")));
}

START_TEST(memory_places_from_each_profiler_have_a_kind_and_a_name)
{
#define MEMORY(arguments)                                                                                    \
    "{\"ph\":\"i\",\"name\":\"[memory]\",\"ts\":1,\"args\":{\"Bytes\":8," arguments "}},"
    Trace *trace = import_json("[" MEMORY("\"Device Type\":1,\"Device Id\":3") MEMORY(
        "\"Device Type\":0") MEMORY("\"place\":\"Place(gpu_pinned)\"") MEMORY("\"place\":\"Place(npu:1)\""));
    trace = _i ? round_trip(trace) : trace;
    const char *names[] = {"gpu:3", "cpu", "pinned", "npu:1"};
    const MemoryPlace places[] = {
        {PLACE_GPU, 3}, {PLACE_CPU, UNKNOWN}, {PLACE_PINNED, UNKNOWN}, {PLACE_OTHER, UNKNOWN}};
    ck_assert_uint_eq(trace->places.count, COUNT_OF(places));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        NameId name = trace->memory.items[i].place;
        ck_assert_str_eq(names_text(&trace->names, name), names[i]);
        ck_assert_int_eq(trace_place_of(trace, name).kind, places[i].kind);
        ck_assert_int_eq(trace_place_of(trace, name).device, places[i].device);
    }
    trace_free(trace);
}

/* Device 0 is as Kineto writes it, and device 2 as Paddle does. */
static const char TWO_DEVICES[] =
    "{\"deviceProperties\": [{\"id\": 0, \"name\": \"A100\", \"totalGlobalMem\": 84990623744, "
    "\"computeMajor\": 8, \"computeMinor\": 0, \"numSms\": 108}, "
    "{\"id\": 2, \"name\": \"V100\", \"smCount\": 80}], \"traceEvents\": []}";

START_TEST(device_properties_are_imported_and_survive_an_export)
{
    Trace *trace = import_json(TWO_DEVICES);
    trace->devices.items[0].peak_flops_per_second[PRECISION_BF16] = 312000000000000;
    trace = _i ? round_trip(trace) : trace;
    const Device *first = trace_device_of(trace, 0), *second = trace_device_of(trace, 2);
    ck_assert_str_eq(names_text(&trace->names, first->name), "A100");
    ck_assert_int_eq(first->compute_major, 8);
    ck_assert_int_eq(first->compute_minor, 0);
    ck_assert_int_eq(first->multiprocessors, 108);
    ck_assert_int_eq(first->memory_bytes, 84990623744);
    ck_assert_int_eq(first->peak_flops_per_second[PRECISION_BF16], 312000000000000);
    ck_assert_int_eq(first->peak_flops_per_second[PRECISION_FP16], UNKNOWN);
    ck_assert_int_eq(second->multiprocessors, 80);
    ck_assert_int_eq(second->memory_bytes, UNKNOWN);
    ck_assert_ptr_null(trace_device_of(trace, 1));
    trace_free(trace);
}

START_TEST(merging_traces_fills_in_only_what_is_unknown_about_a_device)
{
    Trace *trace = trace_new();
    trace_name_device(trace, 0, names_add(&trace->names, "first name"));
    ck_assert(trace_absorb(trace, import_json(TWO_DEVICES)));
    ck_assert_uint_eq(trace->devices.count, 2);
    ck_assert_str_eq(names_text(&trace->names, trace_device_of(trace, 0)->name), "first name");
    ck_assert_int_eq(trace_device_of(trace, 0)->multiprocessors, 108);
    ck_assert_str_eq(names_text(&trace->names, trace_device_of(trace, 2)->name), "V100");
    trace_free(trace);
}

START_TEST(how_a_run_was_recorded_and_how_it_ended_survive_a_merge_and_an_export)
{
    Trace *part = trace_new(), *trace = trace_new();
    part->run.format = names_add(&part->names, NATIVE_FORMAT_NAME);
    part->run.is_native = true;
    part->run.status = (ExitStatus){ENDING_SIGNAL, SIGSEGV};
    trace_set_device_timing(part, DEVICE_TIMING_CUPTI_AND_EVENTS);
    ck_assert(trace_absorb(trace, part));
    ck_assert(trace->run.is_native);
    trace = round_trip(trace);
    ck_assert(trace->run.is_native);
    ck_assert_int_eq(trace->run.status.ending, ENDING_SIGNAL);
    ck_assert_int_eq(trace->run.status.number, SIGSEGV);
    ck_assert_int_eq(trace->run.timing, DEVICE_TIMING_CUPTI_AND_EVENTS);
    trace_free(trace);
}

SUITE(run_facts)
{
    tcase_add_loop_test(tests, an_exit_status_converts_to_text_and_back, 0, COUNT_OF(STATUSES));
    tcase_add_test(tests, other_text_is_an_unknown_status_but_an_unknown_signal_is_a_failure);
    tcase_add_loop_test(tests, memory_places_from_each_profiler_have_a_kind_and_a_name, 0, 2);
    tcase_add_loop_test(tests, device_properties_are_imported_and_survive_an_export, 0, 2);
    tcase_add_test(tests, merging_traces_fills_in_only_what_is_unknown_about_a_device);
    tcase_add_test(tests, how_a_run_was_recorded_and_how_it_ended_survive_a_merge_and_an_export);
}
