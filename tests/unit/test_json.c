#include "json_outcome.h"
#include "suites.h"

#include "import/json/number.h"
#include "import/spelling.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *text;
    int64_t time_ns;
} TIMES[] = {
    {"1712195495519689.347", INT64_C(1712195495519689347)},
    {"1.712195495519689347e15", INT64_C(1712195495519689347)},
    {"22.509999999999998", 22510},
    {"0.0004999", 0},
    {"0.0005", 1},
    {"-2.5", -2500},
    {"+.5", 500},
    {"5.", 5000},
    {"125E-2", 1250},
    {"0e999999999999", 0},
    {"1e-999999999999", 0},
    {"12.5 ms", 12500000},
    {"7ns", 7},
    {"9223372036854775.807", INT64_MAX},
    {"9223372036854775.808", UNKNOWN},
    {"1e30", UNKNOWN},
    {"1,5", UNKNOWN},
    {"1e", UNKNOWN},
    {"-", UNKNOWN},
    {".", UNKNOWN},
    {"", UNKNOWN},
    {"inf", UNKNOWN},
};

START_TEST(times_are_read_as_decimals)
{
    const char *text = TIMES[_i].text;
    int64_t time_ns;
    ck_assert_int_eq(json_parse_time(text, text + strlen(text), &time_ns) ? time_ns : UNKNOWN,
                     TIMES[_i].time_ns);
}

START_TEST(only_version_suffixes_are_removed_from_api_names)
{
    static const char *const NAMES[][2] = {{"cudaLaunchKernel_ptsz_v7000", "cudaLaunchKernel"},
                                           {"cudaGetDeviceProperties_v2_v12000", "cudaGetDeviceProperties"},
                                           {"cuMemcpyHtoD_v2_ptds", "cuMemcpyHtoD"},
                                           {"__cudaLaunchKernel_ptsz", "cudaLaunchKernel"},
                                           {"cuMemsetD32", "cuMemsetD32"},
                                           {"_v2", "_v2"}};
    Names names = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        NameId name = spelling_api_name(&names, NAMES[i][0], strlen(NAMES[i][0]));
        ck_assert_str_eq(names_text(&names, name), NAMES[i][1]);
    }
    names_free(&names);
}

START_TEST(arguments_reach_the_trace)
{
    static const char TEXT[] =
        "{'traceEvents': ["
        "{'ph': 'X', 'cat': 'cpu_op', 'ts': 1, 'dur': 9, 'args': {'Input Dims': [[2,3],\n[ ]]}},"
        "{'ph': 'X', 'cat': 'cuda_sync', 'args': {'correlation': 5, 'device': 1, 'stream': 20,"
        "                                         'wait_on_cuda_event_record_corr_id': 4, 'wait_on_stream': "
        "7}},"
        "{'ph': 'X', 'cat': 'cuda_runtime', 'ts': 2, 'dur': 1, 'args': {'correlation': 5}},"
        "{'ph': 'X', 'cat': 'kernel', 'ts': 3, 'dur': 1, 'args': {'grid': [8, 2, 1], 'block': [64, 1, 1],"
        "    'registers per thread': 32, 'Collective name': 'allreduce', 'dtype': 'BFloat16',"
        "    'In msg nelems': 100, 'Group size': 4, 'Process Group Name': '7'}}"
        ", {'ph': 'X', 'cat': 'cuda_runtime', 'ts': 1, 'dur': 1, 'args': {'correlation': 4}}"
        "], 'baseTimeNanoseconds': 1000000}";
    char text[sizeof TEXT];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = TEXT[i] == '\'' ? '"' : TEXT[i];
    ImportOptions options = import_default_options();
    JsonOutcome outcome = outcome_of(text, strlen(text), &options, SCAN_BEST, 0);
    ck_assert_uint_eq(outcome.traces.count, 1);
    const Trace *trace = outcome.traces.items[0];
    const HostDetail *details = trace->details.items, *wait = &details[trace->host.items[1].detail];
    ck_assert_int_eq(trace->host.items[0].start_ns, 1001000);
    ck_assert_str_eq(names_text(&trace->names, details[trace->host.items[0].detail].shape), "[[2, 3], []]");
    ck_assert_uint_eq(wait->awaited, 4);
    ck_assert_int_eq(trace->streams.items[wait->stream].id, 20);
    ck_assert_int_eq(trace->streams.items[details[trace->host.items[2].detail].stream].id, 7);
    const DeviceEvent *kernel = trace->device.items;
    LaunchShape shape = {{8, 2, 1}, {64, 1, 1}, 32, -1};
    ck_assert_mem_eq(&trace->launch_shapes.items[kernel->launch_shape], &shape, sizeof shape);
    ck_assert_int_eq(details[kernel->detail].bytes, 200);
    ck_assert_int_eq(details[kernel->detail].group_size, 4);
    ck_assert_str_eq(names_text(&trace->names, details[kernel->detail].communicator), "7");
    outcome_free(&outcome);
}

START_TEST(a_file_truncated_at_any_byte_gives_its_complete_events)
{
    static const char START[] = "{\"traceEvents\": [";
    static const char EVENT[] =
        "\n {\"name\": \"a\\\"}\xc3\xa9\", \"ph\": \"X\", \"args\": {\"a\": [\"]\", {}]}, "
        "\"ts\": 1.5, \"dur\": 20},";
    char *text = memory_format("%s%s%s%s", START, EVENT, EVENT, EVENT);
    ImportOptions options = import_default_options();
    for (size_t length = strlen(START); length <= strlen(text); length++) {
        JsonOutcome outcome = outcome_of(text, length, &options, SCAN_BEST, 0);
        ck_assert_uint_eq(outcome.traces.count, 1);
        const Trace *trace = outcome.traces.items[0];
        ck_assert_uint_eq(trace->host.count, (length - strlen(START) + strlen(",")) / strlen(EVENT));
        int64_t health[HEALTH_PROBLEM_COUNT] = {[HEALTH_TRUNCATED_FILES] = 1};
        ck_assert_mem_eq(trace->health, health, sizeof health);
        outcome_free(&outcome);
    }
    free(text);
}

START_TEST(events_that_start_alike_keep_their_layouts)
{
    static const char PAIR[] =
        ",{\"name\": \"a\", \"ph\": \"X\", \"ts\": 1},{\"name\": \"b\", \"ph\": \"M\"}";
    char text[3 * sizeof PAIR + JSON_PADDING] = {0};
    int length = snprintf(text, sizeof text, "%s%s", PAIR, PAIR);
    ImportLimits limits = import_default_options().limits;
    JsonCursor cursor = {.at = text, .end = text + length, .limits = &limits};
    DocumentReader reader = {.state = {.place = PLACE_EVENT, .form = FORM_ARRAY}, .cursor = cursor};
    document_read(&reader);
    layouts_read(&reader.layouts, SCAN_BEST, &cursor, &reader.batch);
    ck_assert_ptr_eq(cursor.at, cursor.end);
    document_reader_free(&reader);
}

#define PICK(state, choices) (choices)[random_below(state, COUNT_OF(choices))]

/* Generates events with a few layouts, whose values reach every branch of layout_reader.h. */
static char *random_trace(uint64_t *state, size_t *length)
{
    static const char *const CATEGORIES[] = {"cpu_op", "cuda_runtime", "kernel", "gpu_memcpy", "other"};
    static const char *const NUMBERS[] = {"0",
                                          "7",
                                          "12345678",
                                          "123456789",
                                          "1712195495519689",
                                          "-3",
                                          "2.5",
                                          "0.0005",
                                          "9.99999999999",
                                          "1e2",
                                          "\"8\"",
                                          "null",
                                          "12345678901234567",
                                          "3.",
                                          "\"1.5 us\"",
                                          "\"2 ms\"",
                                          "inf"};
    static const char *const NAMES[] = {
        "a",           "",
        "caf\xc3\xa9", "tab\\t",
        "bad\xff",     "raw \"quote\"",
        "C:\\x\\",     "a name that is longer than two vectors of the widest reader, by a little"};
    static const char *const OTHERS[] = {"[]",
                                         "[[1, 2], [3]]",
                                         "[\"a\", \"]\"]",
                                         "[\"\\\"\"]",
                                         "{\"ph\": \"X\"}",
                                         "[{\"ph\": 1}, {\"ph\": 2}]",
                                         "true",
                                         "{}",
                                         "-1.5e-3",
                                         "\"text\"",
                                         "[\"a\" ]"};
    char *text;
    FILE *file = open_memstream(&text, length);
    fputs("{\"traceEvents\": [", file);
    for (int i = 0; i < 150; i++) {
        fprintf(file, "%s\n  {\"ph\": \"%c\", \"cat\": \"%s\", ", i ? "," : "",
                PICK(state, "XXXXXXBEf") ?: 'X', PICK(state, CATEGORIES));
        fprintf(file, "\"name\": \"%s\", ", PICK(state, NAMES));
        static const char *const KEYS[] = {"\"tid\"", "\"ts\"", "\"dur\"", "\"args\": {\"correlation\""};
        for (size_t key = 0; key < COUNT_OF(KEYS); key++)
            fprintf(file, "%s: %s, ", KEYS[key],
                    NUMBERS[random_below(state, 1 + random_below(state, COUNT_OF(NUMBERS)))]);
        fprintf(file, "\"Input Dims\": %s, ", OTHERS[random_below(state, 3)]);
        fprintf(file, "\"unused\": %s}}", PICK(state, OTHERS));
    }
    fputs("], \"distributedInfo\": {\"rank\": 2}}", file);
    fclose(file);
    return text;
}

START_TEST(every_method_and_chunk_size_gives_the_same_trace)
{
    ImportOptions options = import_default_options();
    uint64_t state = (uint64_t)_i;
    setenv("KERNSPAN_THREADS", _i % 2 ? "3" : "1", 1);
    for (int round = 0; round < 12; round++) {
        size_t length;
        char *text = random_trace(&state, &length);
        for (int damage = 0; damage < round; damage++) {
            size_t at = 20 + random_below(&state, length - 20);
            text[at] = PICK(&state, "\"\\{}[],: \n0");
        }
        JsonOutcome careful = outcome_of(text, length, &options, SCAN_CAREFUL, length + 1);
        ck_assert_int_eq(careful.result, IMPORTED);
        for (int variant = 0; variant < 4; variant++) {
            size_t chunk_bytes = variant < 2 ? 0 : 1 + random_below(&state, 2000);
            JsonOutcome fast =
                outcome_of(text, length, &options, variant % 2 ? SCAN_BEST : SCAN_PORTABLE, chunk_bytes);
            ck_assert_uint_eq(outcome_digest(&fast), outcome_digest(&careful));
            outcome_free(&fast);
        }
        outcome_free(&careful);
        free(text);
    }
}

SUITE(json)
{
    tcase_add_loop_test(tests, times_are_read_as_decimals, 0, COUNT_OF(TIMES));
    tcase_add_test(tests, only_version_suffixes_are_removed_from_api_names);
    tcase_add_test(tests, arguments_reach_the_trace);
    tcase_add_test(tests, a_file_truncated_at_any_byte_gives_its_complete_events);
    tcase_add_test(tests, events_that_start_alike_keep_their_layouts);
    tcase_add_loop_test(tests, every_method_and_chunk_size_gives_the_same_trace, 0, 8);
}
