/* A kernel is judged by its function's name alone, reduced to its letters and digits in lower case. Template
 * arguments and parameters are left out, because they name types that say nothing about the work. So
 *
 *     void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>(vllm::RankData*)
 *
 * becomes "voidvllmcrossdevicereduce1stage", which contains "crossdevicereduce" and is an all-reduce. */
#include "model/collective_names.h"

#include "base/text.h"
#include "model/name_search.h"

#include <ctype.h>

enum {
    LONGEST_FUNCTION = 160
};

typedef struct {
    char text[LONGEST_FUNCTION + 1];
} FunctionName;

/* The first row that matches decides. A row matches if the function's name has both of its parts. */
static const struct {
    const char *part, *other_part;
    Operation operation;
} kernels[] = {
    /* vLLM, SGLang and AITER */
    {"crossdevicereduce", "", OPERATION_ALL_REDUCE},
    {"quickreduce", "", OPERATION_ALL_REDUCE},
    /* DeepEP and the libraries that follow it. A "notify" kernel only exchanges counts. */
    {"ternode", "notify", OPERATION_BARRIER},
    {"tranode", "notify", OPERATION_BARRIER},
    {"ternode", "dispatch", OPERATION_ALL_TO_ALL},
    {"tranode", "dispatch", OPERATION_ALL_TO_ALL},
    {"ternode", "combine", OPERATION_ALL_TO_ALL},
    {"tranode", "combine", OPERATION_ALL_TO_ALL},
    {"tranode", "barrier", OPERATION_BARRIER},
    /* TensorRT-LLM and FlashInfer */
    {"moea2a", "dispatch", OPERATION_ALL_TO_ALL},
    {"moea2a", "combine", OPERATION_ALL_TO_ALL},
    /* Transformer Engine */
    {"userbuffers", "send", OPERATION_SEND_RECV},
    {"userbuffers", "recv", OPERATION_SEND_RECV},
    {"userbuffers", "sum", OPERATION_OTHER},
    /* PyTorch's symmetric memory, and NVSHMEM */
    {"symmetricmemory", "barrier", OPERATION_BARRIER},
    {"symmetricmemory", "signal", OPERATION_SEND_RECV},
    {"multimem", "shotreduce", OPERATION_REDUCE},
    {"onstreamkernel", "barrier", OPERATION_BARRIER},
    {"nvshmem", "proxyrma", OPERATION_SEND_RECV},
    {"nvshmem", "signal", OPERATION_SEND_RECV},
    /* The kernels of all of these that are named for their collective */
    {"allreduce", "", OPERATION_ALL_REDUCE},
    {"allgather", "", OPERATION_ALL_GATHER},
    {"reducescatter", "", OPERATION_REDUCE_SCATTER},
    {"alltoall", "", OPERATION_ALL_TO_ALL},
};

/* Skips "(anonymous namespace)" and Nsight's "<unnamed>", whose brackets do not end the function's name. */
static const char *after_unnamed_namespace(const char *at)
{
    static const char *const spellings[] = {"(anonymous namespace)", "<unnamed>"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (text_starts_with(at, spellings[i]))
            return at + strlen(spellings[i]);
    return NULL;
}

/* Without its separator, small_reduce would spell an all-reduce. So that word is left out. */
static const char *after_small(const char *at)
{
    bool is_small = (*at == 's' || *at == 'S') && text_starts_with(at + 1, "mall");
    return is_small ? at + strlen("small") : at;
}

static FunctionName function_of(const char *name)
{
    FunctionName function;
    size_t length = 0;
    while (name && *(name = after_small(name)) && length < LONGEST_FUNCTION) {
        if (isalnum((unsigned char)*name))
            function.text[length++] = tolower((unsigned char)*name);
        name = *name == '(' || *name == '<' ? after_unnamed_namespace(name) : name + 1;
    }
    function.text[length] = '\0';
    return function;
}

static bool function_computes(const char *function)
{
    /* Inductor names a kernel after all the operators around it: triton_poi_fused_add_all_reduce_0. */
    static const char *const parts[] = {"gemm",     "matmul",    "cutlass",   "nvjet",     "elementwise",
                                        "atnative", "tritonpoi", "tritonred", "tritonper", "tritontem"};
    return NAME_HAS_ANY(function, parts);
}

/* These have the words of a collective, but work within one GPU. */
static bool is_local(const char *function)
{
    static const char *const parts[] = {"blockallreduce", "warpallreduce", "layout", "prepare", "metadata"};
    return function_computes(function) || NAME_HAS_ANY(function, parts);
}

/* Returns the first row of `kernels` that matches, or their count. */
static size_t find_kernel(const char *function)
{
    size_t row = 0;
    while (row < COUNT_OF(kernels) &&
           !(strstr(function, kernels[row].part) && strstr(function, kernels[row].other_part)))
        row++;
    return row;
}

static bool is_of_nccl_or_its_kin(const char *name)
{
    static const char *const libraries[] = {"nccl", "rccl", "xccl", "msccl", "oneccl"};
    return name_find(name, "ccl") && NAME_HAS_ANY(name, libraries);
}

/* A trace can have millions of names, and this rules out most of them in one pass. Each row of `kernels` has
 * one of these triples of letters. */
static bool may_match_a_row(const char *name)
{
    static const char TRIPLES[][4] = {"all", "red", "nod", "a2a", "buf", "mem", "bar"};
    uint32_t last = 0;
    for (; *name && (*name != '<' || after_unnamed_namespace(name)); name++) {
        last = last >> 8 | (uint32_t)(uint8_t)(*name | ('a' - 'A')) << 16;
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT_OF(TRIPLES); i++)
            if (last == (uint32_t)(TRIPLES[i][0] | TRIPLES[i][1] << 8 | TRIPLES[i][2] << 16))
                return true;
    }
    return false;
}

KernelCategory kernel_category_of(const char *name, bool is_host_name)
{
    if (is_of_nccl_or_its_kin(name))
        return KERNEL_COMMUNICATION;
    if (is_host_name || !may_match_a_row(name))
        return KERNEL_OTHER;
    FunctionName function = function_of(name);
    return find_kernel(function.text) < COUNT_OF(kernels) && !is_local(function.text) ? KERNEL_COMMUNICATION
                                                                                      : KERNEL_OTHER;
}

Operation kernel_operation_of(const char *name)
{
    size_t row = find_kernel(function_of(name).text);
    return row < COUNT_OF(kernels) ? kernels[row].operation : operation_of(name);
}

bool kernel_computes(const char *name)
{
    return function_computes(function_of(name).text);
}

static bool has_word(const char *name, const char *word)
{
    for (const char *found = name; (found = name_find(found, word)); found++)
        if ((found == name || !isalpha((unsigned char)found[-1])) &&
            !isalpha((unsigned char)found[strlen(word)]))
            return true;
    return false;
}

bool operator_communicates(const char *name)
{
    static const char *const collectives[] = {
        "allreduce",  "all_reduce",    "all-reduce",        "allgather",      "all_gather",
        "all-gather", "reducescatter", "reduce_scatter",    "reduce-scatter", "alltoall",
        "all_to_all", "all-to-all",    "collective-permute"};
    static const char *const messages[] = {"send", "recv", "isend", "irecv", "receive"};
    /* These also name arithmetic on one device, so they count only in a communication library's namespace. */
    static const char *const ambiguous[] = {"broadcast", "reduce", "gather", "scatter", "barrier"};

    if (NAME_HAS_ANY(name, collectives))
        return !text_starts_with(name, "triton_");
    /* Paddle's graph_send_recv and send_u_recv pass messages along a graph's edges, on one device. */
    if (strstr(name, "graph_send") || text_starts_with(name, "send_u"))
        return false;
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        if (has_word(name, messages[i]))
            return true;
    if (strstr(name, "c10d") || text_starts_with(name, "c_") || text_starts_with(name, "symm_mem::"))
        return NAME_HAS_ANY(name, ambiguous);
    return strcasecmp(name, "broadcast") == 0 || strcasecmp(name, "barrier") == 0;
}
