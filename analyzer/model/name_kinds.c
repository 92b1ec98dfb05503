#include "model/name_kinds.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/events.h"
#include "model/name_search.h"
#include "model/serving_labels.h"

static bool is_copy(const char *name)
{
    static const char *const copies[] = {"memcpy", "memorycopy", "memset"};
    return name_find(name, "mem") && NAME_HAS_ANY(name, copies);
}

#define OF(type) (1U << EVENT_##type)
#define OF_ANY_EVENT ((1U << EVENT_KERNEL) - 1)
/* A name that no host event has, such as that of a module's class. */
#define OF_NO_EVENT (1U << EVENT_TYPE_COUNT)

typedef enum {
    EQUALS,
    STARTS_WITH,
    CONTAINS
} Match;

/* Every row that matches adds its trait. A row is tried only on the names of the event types that it lists.
 */
static const struct {
    unsigned types;
    Match match;
    const char *text;
    unsigned trait;
} rules[] = {
    {OF_ANY_EVENT, EQUALS, "aten::item", NAME_READS_RESULTS | NAME_ONLY_MOVES_DATA},
    {OF_ANY_EVENT, EQUALS, "aten::_local_scalar_dense", NAME_READS_RESULTS},
    {OF(OPERATOR), EQUALS, "aten::to", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::copy_", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::detach", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::detach_", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::lift_fresh", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::pin_memory", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::resolve_conj", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::resolve_neg", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "aten::empty", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "detach", NAME_ONLY_MOVES_DATA},
    {OF(OPERATOR), EQUALS, "CUDAGraph.replay", NAME_ONLY_MOVES_DATA},
    {OF_ANY_EVENT, STARTS_WITH, "aten::", NAME_ATEN},
    {OF(BACKWARD), CONTAINS, "evaluate_function", NAME_BACKWARD_NODE},
    {OF(FORWARD), EQUALS, "DataParallel.forward", NAME_DATA_PARALLEL},
    {OF_ANY_EVENT, CONTAINS, "AccumulateGrad", NAME_STORES_GRADIENT},
    {OF_ANY_EVENT | OF_NO_EVENT, STARTS_WITH, "Identity", NAME_PASSES_THROUGH},
    {OF_ANY_EVENT | OF_NO_EVENT, STARTS_WITH, "Sequential", NAME_PASSES_THROUGH},
    {OF(COMMUNICATION), STARTS_WITH, "nccl:", NAME_PYTORCH_COLLECTIVE | NAME_KERNELS_ARE_NAMED},
    {OF(COMMUNICATION), STARTS_WITH, "xccl:", NAME_PYTORCH_COLLECTIVE},
    {OF(COMMUNICATION), STARTS_WITH, "ucc:", NAME_PYTORCH_COLLECTIVE},
    {OF(COMMUNICATION), STARTS_WITH,
     "gloo:", NAME_PYTORCH_COLLECTIVE | NAME_KERNELS_ARE_NAMED | NAME_HOST_COLLECTIVE},
    {OF(COMMUNICATION), STARTS_WITH,
     "mpi:", NAME_PYTORCH_COLLECTIVE | NAME_KERNELS_ARE_NAMED | NAME_HOST_COLLECTIVE},
    {OF(COMMUNICATION), STARTS_WITH, "MPI_", NAME_KERNELS_ARE_NAMED | NAME_HOST_COLLECTIVE},
    {OF(COMMUNICATION), STARTS_WITH, "nccl", NAME_OF_NCCL},
    {OF(COMMUNICATION), CONTAINS, "GroupEnd", NAME_ENDS_GROUP},
    {OF(COMMUNICATION), EQUALS, "nccl:coalesced", NAME_ENDS_GROUP},
    {OF(COMMUNICATION), EQUALS, "ncclScatter", NAME_COUNTS_OUTPUT},
    {OF(COMMUNICATION), EQUALS, "ncclReduceScatter", NAME_COUNTS_OUTPUT},
    {OF(COMMUNICATION), EQUALS, "ncclAlltoAll", NAME_COUNTS_OUTPUT},
    {OF(COMMUNICATION), EQUALS, "ncclAllToAll", NAME_COUNTS_OUTPUT},
};

static bool matches(const char *name, Match match, const char *text)
{
    if (match == CONTAINS)
        return strstr(name, text);
    return name[0] == text[0] && (match == EQUALS ? strcmp(name, text) == 0 : text_starts_with(name, text));
}

/* The shim's ranges, those of the engines themselves, and their functions as torch.profiler names them. */
static Mark serving_mark_of(const char *name, unsigned types)
{
    static const char *const sampling[] = {"serving: sampling", "gpu_model_runner: sample", "_sample_async"};
    static const char *const scheduling[] = {"serving: scheduling", "_schedule", "_update_requests"};
    static const char *const sampling_functions[] = {"*model_runner.py(*): sample",
                                                     "*model_runner.py(*): sample_tokens"};
    static const char *const scheduling_functions[] = {
        "*/scheduler.py(*): schedule", "*/scheduler.py(*): update_from_output",
        "*/scheduler.py(*): get_next_batch_to_run", "*/scheduler.py(*): process_batch_result"};
    if (types & OF(PYTHON) && strstr(name, "er.py("))
        return text_matches_any(sampling_functions, COUNT_OF(sampling_functions), name) ? MARK_SAMPLING
               : text_matches_any(scheduling_functions, COUNT_OF(scheduling_functions), name)
                   ? MARK_SCHEDULING
                   : MARK_NONE;
    if (!(types & (OF(RANGE) | OF(STEP))) || !strchr("egs[T_", *name))
        return MARK_NONE;
    return serving_is_label(name)                                    ? MARK_SERVING_LABEL
           : text_index(name, sampling, COUNT_OF(sampling)) >= 0     ? MARK_SAMPLING
           : text_index(name, scheduling, COUNT_OF(scheduling)) >= 0 ? MARK_SCHEDULING
                                                                     : MARK_NONE;
}

static Mark mark_of(const char *name, unsigned types)
{
    Mark of_serving = serving_mark_of(name, types);
    if (of_serving != MARK_NONE)
        return of_serving;
    if (types & OF(PYTHON))
        return strcmp(name, COLLECTION_NAME) == 0            ? MARK_COLLECTION
               : text_starts_with(name, FAILED_GUARD_PREFIX) ? MARK_FAILED_GUARD
               : text_starts_with(name, "<built-in ")        ? MARK_BUILTIN
                                                             : MARK_NONE;
    if (types & OF(INTERNAL) && strcmp(name, RECORDER_STALL_NAME) == 0)
        return MARK_RECORDER_STALL;
    if (types & OF(RUNTIME) && strstr(name, "StreamBeginCapture"))
        return MARK_CAPTURE_BEGINS;
    if (types & OF(RUNTIME) && strstr(name, "StreamEndCapture"))
        return MARK_CAPTURE_ENDS;
    if (types & OF(COMMUNICATION) &&
        (matches(name, EQUALS, "MPI_Probe") || matches(name, EQUALS, "MPI_Iprobe")))
        return MARK_PROBE;
    if (!(types & (OF(RANGE) | OF(OPERATOR))))
        return MARK_NONE;
    if (matches(name, EQUALS, NO_WORK_NAME))
        return MARK_NO_WORK;
    if (matches(name, EQUALS, "torch.compile") || strstr(name, "(dynamo_timed)"))
        return MARK_COMPILATION;
    return matches(name, EQUALS, "torch.save") ||
                   matches(name, EQUALS, "torch.distributed.checkpoint.save") ||
                   matches(name, EQUALS, "safetensors.torch.save_file")
               ? MARK_CHECKPOINT
               : MARK_NONE;
}

NameKind name_kind_of(const char *name, unsigned host_types)
{
    NameKind kind = {.call = host_types & OF(RUNTIME) ? call_kind_of(name) : CALL_OTHER,
                     .operation = OPERATION_OTHER,
                     .mark = mark_of(name, host_types),
                     .category = kernel_category_of(name, host_types & ~OF(OPERATOR))};
    unsigned types = host_types ? host_types : OF_NO_EVENT;
    /* A trace can have millions of names. Unrolled, most rows cost one comparison with a constant. */
#pragma GCC unroll 64
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].types & types && matches(name, rules[i].match, rules[i].text))
            kind.traits |= rules[i].trait;
    if (types & OF(OPERATOR) && operator_communicates(name))
        kind.traits |= NAME_COLLECTIVE;
    if (types & (OF(RANGE) | OF(INTERNAL) | OF(RUNTIME)) && kind.call != CALL_GRAPH_EDIT && is_copy(name))
        kind.traits |= NAME_COPY;
    if (types & OF(OPERATOR))
        kind.operator_work = work_category_of_operator(name);
    kind.is_batched_product = kind.operator_work == CATEGORY_GEMM && strstr(name, "bmm");
    /* A text that starts with a bracket is a list of an operator's inputs. */
    if (*name != '[' && !(types & (OF(PYTHON) | OF(RUNTIME))))
        kind.kernel = kernel_kind_of(name);
    if (call_kind_synchronizes(kind.call))
        kind.traits |= NAME_READS_RESULTS;
    return kind;
}

bool name_is_concatenation(const char *name)
{
    static const char *const NAMES[] = {"aten::cat", "aten::concat", "aten::concatenate", "aten::hstack",
                                        "aten::vstack"};
    return text_matches_any(NAMES, COUNT_OF(NAMES), name);
}
