/* Tests the trace's frames, call sites and samples. */
#include "round_trip.h"

#include "base/text.h"
#include "import/chrome/python_frames.h"

/* Describes a stack as "inner < outer". The caller frees the result. */
static char *stack_text(const Trace *trace, uint32_t call_site)
{
    char *text = NULL;
    for (; call_site != NONE; call_site = trace->stacks.call_sites.items[call_site].caller)
        text_append(&text, " < ",
                    names_text(&trace->names, stack_tables_frame_at(&trace->stacks, call_site)->function));
    return text;
}

static void check_stack(const Trace *trace, uint32_t call_site, const char *expected)
{
    char *text = stack_text(trace, call_site);
    ck_assert_pstr_eq(text, expected);
    free(text);
}

static uint32_t add_call(Trace *trace, const char *function, uint32_t line, bool is_user_code,
                         uint32_t caller)
{
    StackFrame frame = {
        .function = names_add(&trace->names, function), .line = line, .is_user_code = is_user_code};
    frame.file = names_add(&trace->names, "a.cu");
    frame.binary = names_add(&trace->names, "a.out");
    return stack_tables_add_call_site(&trace->stacks, stack_tables_add_frame(&trace->stacks, &frame), caller);
}

static void add_event_at(Trace *trace, uint32_t call_site)
{
    HostDetail detail = host_detail_empty();
    trace_set_call_site(trace, &detail, call_site);
    *array_push(&trace->host) = (HostEvent){.detail = trace_add_detail(trace, &detail),
                                            .thread = trace_thread(trace, 0, 1),
                                            .type = EVENT_RUNTIME};
}

START_TEST(equal_frames_and_call_sites_are_stored_once)
{
    Trace *trace = trace_new();
    for (int round = 0; round < 2; round++)
        for (uint32_t depth = 0, caller = NONE; depth < 1000; depth++)
            ck_assert_uint_eq(caller = add_call(trace, "recurse", depth % 10, true, caller), depth);
    ck_assert_uint_eq(trace->stacks.frames.count, 10);
    ck_assert_uint_eq(trace->stacks.call_sites.count, 1000);
    trace_free(trace);
}

START_TEST(merging_traces_shares_stacks_and_updates_references_to_them)
{
    Trace *trace = trace_new(), *part = trace_new();
    add_call(trace, "load", 5, true, add_call(trace, "train", 1, true, NONE));
    trace_thread(trace, 0, 77);
    uint32_t site = add_call(part, "gemm", 9, false, add_call(part, "train", 1, true, NONE));
    add_event_at(part, site);
    *array_push(&part->stacks.samples) =
        (StackSample){20, 20, 20, .thread = trace_thread(part, 0, 1), .call_site = site};
    *array_push(&part->stacks.samples) = (StackSample){10, 10, 10, .thread = trace_thread(part, 0, 1)};
    python_frames_add(part, names_add(&part->names, "a.py(3): step"));
    ck_assert(trace_absorb(trace, part));
    ck_assert_uint_eq(trace->stacks.call_sites.count, 3);
    uint32_t python = id_map_get(&trace->stacks.python_frames, names_add(&trace->names, "a.py(3): step"), 0);
    ck_assert_str_eq(names_text(&trace->names, trace->stacks.frames.items[python].function), "step");

    Model *model = model_build(trace, &(ModelOptions){0});
    check_stack(trace, model_call_site_of(model, 0), "gemm < train");
    ck_assert_str_eq(model_source_of(model, 0), "a.cu:1");
    ck_assert_uint_eq(model_user_frame_of(model, 0)->line, 1);
    const StackSample *samples = trace->stacks.samples.items;
    check_stack(trace, samples[0].call_site, "train");
    check_stack(trace, samples[1].call_site, "gemm < train");
    ck_assert_int_eq(trace->threads.items[samples[1].thread].id, 1);
    model_free(model);
}

#define EVENT(category, name, start, length)                                                                 \
    "{\"ph\":\"X\",\"cat\":\"" category "\",\"name\":\"" name "\",\"ts\":" #start ",\"dur\":" #length "},"

START_TEST(kinetos_python_events_give_stacks_but_no_source)
{
    /* The file lists inner events first. */
    Trace *trace = import_json("[" EVENT("cpu_op", "aten::add", 200, 5) EVENT("cpu_op", "aten::mm", 5, 5)
                                   EVENT("python_function", "<built-in function linear>", 4, 10)
                                       EVENT("python_function", "torch/nn/modules/linear.py(124): forward", 3,
                                             20) EVENT("python_function", "nn.Module: Linear_0", 2, 30)
                                           EVENT("python_function", "my (copy)/net.py(12): encode", 1, 40)
                                               EVENT("python_function", "train.py(40): main", 0, 100));
    trace = _i ? round_trip(trace) : trace;
    Model *model = model_build(trace, &(ModelOptions){0});
    enum {
        MM = 5,
        ADD
    };
    check_stack(trace, model_call_site_of(model, MM), "forward < encode < main");
    const StackFrame *frame = model_user_frame_of(model, MM);
    ck_assert_str_eq(model_name(model, frame->file), "my (copy)/net.py");
    ck_assert_uint_eq(frame->line, 12);
    ck_assert_ptr_null(model_source_of(model, MM));
    ck_assert_uint_eq(model_call_site_of(model, ADD), NONE);
    ck_assert_ptr_null(model_user_frame_of(model, ADD));
    model_free(model);
}

static const struct {
    const char *name;
    bool is_user_code;
} PYTHON_NAMES[] = {
    {"train.py(1): f", true},
    {"/home/me/torch/train.py(1): f", true},
    {"torch_utils.py(1): f", true},
    {"threading.py(1): f", false},
    {"transformers/trainer.py(1): f", false},
    {"<frozen os>(1): f", false},
    {"/venv/lib64/site-packages/anything/a.py(1): f", false},
};

START_TEST(python_libraries_are_not_the_users_code)
{
    Trace *trace = trace_new();
    python_frames_add(trace, names_add(&trace->names, PYTHON_NAMES[_i].name));
    ck_assert_uint_eq(trace->stacks.frames.count, 1);
    ck_assert_int_eq(trace->stacks.frames.items[0].is_user_code, PYTHON_NAMES[_i].is_user_code);
    trace_free(trace);
}

START_TEST(an_export_with_only_a_source_gives_a_stack_of_one_frame)
{
    Trace *trace = trace_new();
    add_event_at(trace, add_call(trace, "gemm", 9, true, NONE));
    trace->details.items[0].call_site = NONE;
    Model *model = model_build(round_trip(trace), &(ModelOptions){0});
    const StackFrame *frame = model_user_frame_of(model, 0);
    ck_assert_str_eq(model_name(model, frame->file), "a.cu");
    ck_assert_uint_eq(frame->line, 9);
    ck_assert_uint_eq(frame->function, NO_NAME);
    ck_assert_str_eq(model_source_of(model, 0), "a.cu:9");
    model_free(model);
}

SUITE(stack_tables)
{
    tcase_add_test(tests, equal_frames_and_call_sites_are_stored_once);
    tcase_add_test(tests, merging_traces_shares_stacks_and_updates_references_to_them);
    tcase_add_loop_test(tests, kinetos_python_events_give_stacks_but_no_source, 0, 2);
    tcase_add_loop_test(tests, python_libraries_are_not_the_users_code, 0, COUNT_OF(PYTHON_NAMES));
    tcase_add_test(tests, an_export_with_only_a_source_gives_a_stack_of_one_frame);
}
