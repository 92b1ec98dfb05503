#include "model/work_categories.h"

#include "base/text.h"
#include "model/name_search.h"

#define WORK_CATEGORY_NAME(constant, name, words) name,
#define WORK_CATEGORY_WORDS(constant, name, words) words,
const char *const work_category_names[WORK_CATEGORY_COUNT] = {WORK_CATEGORIES(WORK_CATEGORY_NAME)};
const char *const work_category_words[WORK_CATEGORY_COUNT] = {WORK_CATEGORIES(WORK_CATEGORY_WORDS)};

enum {
    MOST_PATTERNS = 14
};

/* The first row that matches decides. These are whole names without "aten::", in which * is any text. */
static const struct {
    WorkCategory category;
    const char *patterns[MOST_PATTERNS];
} operators[] = {
    {CATEGORY_ATTENTION, {"*attention*"}},
    {CATEGORY_CONVOLUTION, {"conv?d", "conv_*", "*convolution*"}},
    {CATEGORY_GEMM,
     {"mm", "*bmm", "addmm*", "*_mm", "matmul*", "linear", "linear_backward", "mv", "addmv", "einsum"}},
    {CATEGORY_NORMALIZATION,
     {"*layer_norm*", "*batch_norm*", "*group_norm*", "*instance_norm*", "*rms_norm*"}},
    {CATEGORY_SOFTMAX, {"*softmax*"}},
    {CATEGORY_OPTIMIZER, {"_foreach_*", "_fused_ada*", "_fused_sgd*"}},
    {CATEGORY_COPY,
     {"to", "_to_copy", "type_as", "copy_", "clone", "contiguous", "cat", "stack", "reshape", "flatten",
      "repeat"}},
    {CATEGORY_INDEXING, {"*index*", "embedding*", "gather*", "scatter*"}},
};

/* These are parts of a kernel's name, in any letter case. */
static const struct {
    WorkCategory category;
    const char *parts[MOST_PATTERNS];
} kernels[] = {
    {CATEGORY_ELEMENTWISE, {"triton_poi_"}},
    {CATEGORY_REDUCTION, {"triton_red_", "triton_per_"}},
    {CATEGORY_ATTENTION, {"flash_", "fmha", "attn_", "attention"}},
    {CATEGORY_CONVOLUTION, {"convol", "conv2d", "fprop", "dgrad", "wgrad", "winograd"}},
    {CATEGORY_GEMM, {"gemm", "gemv", "nvjet_", "cijk_", "matmul"}},
    {CATEGORY_NORMALIZATION, {"layer_norm", "layernorm", "batch_norm", "batchnorm", "rms_norm", "rmsnorm"}},
    {CATEGORY_SOFTMAX, {"softmax"}},
    {CATEGORY_OPTIMIZER, {"multi_tensor_apply"}},
    {CATEGORY_COPY, {"direct_copy", "_copy_kernel", "batchedcopy", "nchwtonhwc", "nhwctonchw"}},
    {CATEGORY_INDEXING, {"index_", "indexselect", "scatter_gather"}},
    {CATEGORY_ELEMENTWISE, {"elementwise"}},
    {CATEGORY_REDUCTION, {"reduce_kernel"}},
};

static WorkCategory category_of_operator(const char *name)
{
    const char *stem = name ? strrchr(name, ':') : NULL;
    for (size_t row = 0; stem && row < COUNT_OF(operators); row++)
        for (const char *const *pattern = operators[row].patterns; *pattern; pattern++)
            if (text_matches(*pattern, stem + 1))
                return operators[row].category;
    return CATEGORY_OTHER;
}

static WorkCategory category_of_kernel(const char *name)
{
    for (size_t row = 0; name && row < COUNT_OF(kernels); row++)
        for (const char *const *part = kernels[row].parts; *part; part++)
            if (name_find(name, *part))
                return kernels[row].category;
    return CATEGORY_OTHER;
}

/* Convolutions run as products, and PyTorch builds many small operators on its elementwise kernels. But a
 * product's operator also launches casts and bias additions, which are no products. */
WorkCategory work_category_of(const char *aten_operator, const char *kernel)
{
    WorkCategory stated = category_of_operator(aten_operator), own = category_of_kernel(kernel);
    bool is_means = (own == CATEGORY_GEMM && stated == CATEGORY_CONVOLUTION) ||
                    (own == CATEGORY_ELEMENTWISE && stated >= CATEGORY_NORMALIZATION);
    return own == CATEGORY_OTHER || is_means ? stated : own;
}
