#include "suites.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/events.h"
#include "model/name_kinds.h"

#include <string.h>

/* Each call that the recorder knows, with the source code that stores its arguments, such as "copy(call,
 * count...". */
static const struct {
    const char *name, *store_code;
} recorded_calls[] = {
#define RUNTIME(name, version, store_code, ...) {#name, #store_code},
#define RUNTIME_IN(runtimes, name, version, store_code, ...) {#name, #store_code},
#define RUNTIME_PT(runtimes, name, version, suffix, per_thread_version, store_code, ...) {#name, #store_code},
#define DRIVER(name, store_code, ...) {#name, #store_code},
#define WRAPPED_DRIVER(name, store_code, ...) {#name, #store_code},
#define DRIVER_PT(name, suffix, store_code, ...) {#name, #store_code},
#include "../../preload/intercept/driver_calls.def"
#include "../../preload/intercept/runtime_calls.def"
};

/* Maps that source code to the kind of call that it implies. The first row that matches is used. */
static const struct {
    const char *store_code;
    CallKind kind;
} recorder_meanings[] = {
    {"*launch*(call*", CALL_LAUNCH},
    {"copy(*", CALL_COPY},
    {"fill(*", CALL_OTHER},
    {"*_in_order(*", CALL_OTHER},
    {"allocate*", CALL_ALLOCATE},
    {"release(call, KSPAN_VIRTUAL_MEMORY*", CALL_OTHER},
    {"release(*", CALL_FREE},
    {"*KSPAN_GRAPH_LAUNCH*", CALL_GRAPH_LAUNCH},
    {"*KSPAN_EVENT_RECORD*", CALL_RECORD},
    {"*KSPAN_STREAM_WAIT*", CALL_STREAM_WAIT},
    {"*KSPAN_STREAM_SYNC*", CALL_STREAM_SYNC},
    {"*KSPAN_EVENT_SYNC*", CALL_EVENT_SYNC},
    {"*KSPAN_DEVICE_SYNC*", CALL_DEVICE_SYNC},
};

START_TEST(the_analyzer_and_the_recorder_agree_on_what_each_call_does)
{
    size_t checked = 0;
    for (size_t call = 0; call < COUNT_OF(recorded_calls); call++) {
        size_t row = 0;
        while (row < COUNT_OF(recorder_meanings) &&
               !text_matches(recorder_meanings[row].store_code, recorded_calls[call].store_code))
            row++;
        if (row == COUNT_OF(recorder_meanings))
            continue;
        const char *name = recorded_calls[call].name;
        CallKind wanted = recorder_meanings[row].kind;
        ck_assert_msg(call_kind_of(name) ==
                          (wanted == CALL_COPY && strstr(name, "Async") ? CALL_ASYNC_COPY : wanted),
                      "%s", name);
        checked++;
    }
    ck_assert_uint_gt(checked, 100);
}

static const struct {
    const char *name;
    CallKind kind;
    bool may_block, copies;
} calls[] = {
    {"cudaGraphExecMemcpyNodeSetParams", CALL_GRAPH_EDIT, false, false},
    {"cudaGraphAddMemFreeNode", CALL_GRAPH_EDIT, false, false},
    {"cuGraphAddMemsetNode", CALL_GRAPH_EDIT, false, false},
    {"hipGraphMemcpyNodeSetParams", CALL_GRAPH_EDIT, false, false},
    {"hipDrvGraphAddMemcpyNode", CALL_GRAPH_EDIT, false, false},
    {"cuMemAddressFree", CALL_OTHER, false, false},
    {"cudaFreeAsync", CALL_OTHER, false, false},
    {"cudaLaunchHostFunc", CALL_OTHER, false, false},
    {"cudaMemsetAsync", CALL_OTHER, false, true},
    {"cudaMemcpyAsync_ptsz", CALL_ASYNC_COPY, true, true},
    {"hipMemcpyWithStream", CALL_COPY, true, true},
    {"hipExtModuleLaunchKernel", CALL_LAUNCH, false, false},
    {"hipGraphLaunch", CALL_GRAPH_LAUNCH, false, false},
    {"cudaEventQuery", CALL_POLL, true, false},
    {"urEnqueueKernelLaunch", CALL_LAUNCH, false, false},
    {"urEnqueueUSMMemcpy", CALL_MAY_BLOCK, true, true},
    {"zeEventHostSynchronize", CALL_OTHER_SYNC, true, false},
};

START_TEST(a_call_is_not_confused_with_another_whose_name_it_contains)
{
    NameKind kind = name_kind_of(calls[_i].name, 1U << EVENT_RUNTIME);
    ck_assert_int_eq(kind.call, calls[_i].kind);
    ck_assert_int_eq(call_kind_may_block(kind.call), calls[_i].may_block);
    ck_assert_int_eq((kind.traits & NAME_COPY) != 0, calls[_i].copies);
}

static bool name_is_communication_operator(const char *name)
{
    return name_kind_of(name, 1U << EVENT_OPERATOR).traits & NAME_COLLECTIVE;
}

START_TEST(collectives_are_not_confused_with_arithmetic_of_a_similar_name)
{
    static const char *const collectives[] = {
        "c10d::allreduce_", "c10d::broadcast_", "_c10d_functional::all_reduce", "c_broadcast", "send_v2",
        "c10d::recv_",      "AllGather"};
    static const char *const others[] = {"aten::broadcast_to", "aten::gather",    "aten::scatter_reduce",
                                         "reduce_sum",         "graph_send_recv", "send_u_recv",
                                         "aten::all",          "resend"};
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        ck_assert_msg(name_is_communication_operator(collectives[i]), "%s", collectives[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!name_is_communication_operator(others[i]), "%s", others[i]);
}

SUITE(name_kinds)
{
    tcase_add_test(tests, the_analyzer_and_the_recorder_agree_on_what_each_call_does);
    tcase_add_loop_test(tests, a_call_is_not_confused_with_another_whose_name_it_contains, 0,
                        COUNT_OF(calls));
    tcase_add_test(tests, collectives_are_not_confused_with_arithmetic_of_a_similar_name);
}
