/* Attention is written out as a product, a softmax and another product. The matrix of scores, which grows
 * with the square of the sequence, is then written to memory and read back several times. */
#include "analysis/device/chains.h"
#include "analysis/device/floors.h"
#include "analysis/findings/kernel_fixes.h"
#include "analysis/rank_analysis.h"

#include <math.h>

enum {
    MOST_BETWEEN = 10, /* kernels between the softmax and a product: a scale, a mask, dropout, casts */
    FUSED_SLOWDOWN = 2 /* a fused kernel reaches about half of the peak */
};

enum {
    FELL_BACK = FIX_OWN_NUMBER /* the program calls scaled_dot_product_attention already */
};

typedef struct {
    uint32_t kernels[2 * (MOST_BETWEEN + 2) + 1];
    size_t count;
} Attention;

/* The kernel before or after this one in its stream, or NONE. */
static uint32_t neighbour(const FindingContext *context, uint32_t kernel, int direction)
{
    uint32_t beside = model_kernel_beside(context->model, kernel, direction);
    return beside != NONE && kernel_is_unclaimed(context, beside) ? beside : NONE;
}

/* A Linear layer next to a softmax is a classifier or a router. Attention has a product for each head. */
static bool is_product_of_heads(const Model *model, uint32_t kernel)
{
    if (kernel == NONE || model->device[kernel].category != CATEGORY_GEMM)
        return false;
    uint32_t owner = model_device_operator(model, &model->device[kernel]);
    return !model_is_aten(model, owner) ||
           model_name_kind(model, model->trace->host.items[owner].name).is_batched_product;
}

/* Adds the kernels on one side of the softmax, and returns the nearest product there, or NONE. */
static uint32_t add_side(const FindingContext *context, uint32_t softmax, int direction, Attention *attention)
{
    const Model *model = context->model;
    uint32_t at = neighbour(context, softmax, direction);
    for (int between = 0; at != NONE && between < MOST_BETWEEN && kernel_is_fusible(model, at); between++) {
        attention->kernels[attention->count++] = at;
        at = neighbour(context, at, direction);
    }
    if (!is_product_of_heads(model, at))
        return NONE;
    attention->kernels[attention->count++] = at;
    /* In the backward pass, each product has become two. */
    uint32_t next = neighbour(context, at, direction);
    if (model->device[softmax].phase == EVENT_BACKWARD && is_product_of_heads(model, next))
        attention->kernels[attention->count++] = next;
    return at;
}

static Amount result_elements(const OperatorCost *cost)
{
    return cost->traffic.result_bytes / element_type_bytes[cost->traffic.type];
}

/* Where the shapes are known, a product before the softmax must give it its input. */
static bool shapes_agree(const OperatorRuns *runs, const Attention *attention, size_t count_before)
{
    const OperatorCost *softmax = operator_cost_of(runs, attention->kernels[0]);
    bool has_product = false;
    for (size_t i = 1; softmax && i < count_before; i++) {
        const OperatorCost *product = operator_cost_of(runs, attention->kernels[i]);
        if (product && product->work.macs > 0 && result_elements(product) == result_elements(softmax))
            return true;
        has_product |= product && product->work.macs > 0;
    }
    return !has_product;
}

static bool find_attention(const FindingContext *context, uint32_t softmax, Attention *attention)
{
    *attention = (Attention){{softmax}, 1};
    if (add_side(context, softmax, -1, attention) == NONE)
        return false;
    size_t count_before = attention->count;
    return add_side(context, softmax, 1, attention) != NONE &&
           shapes_agree(rank_operator_runs(context->analysis), attention, count_before);
}

/* The fused kernel does only the products, and they no longer move the scores. Without shapes, they stay as
 * they are. */
static double saved_share(const FindingContext *context, const Attention *attention)
{
    const Model *model = context->model;
    const OperatorRuns *runs = rank_operator_runs(context->analysis);
    const OperatorCost *softmax = operator_cost_of(runs, attention->kernels[0]);
    double total_ns = 0, fused_ns = 0;
    for (const uint32_t *kernel = attention->kernels; kernel < attention->kernels + attention->count;
         kernel++) {
        double time_ns = (double)model_device_ns(model, *kernel);
        total_ns += time_ns;
        if (model->device[*kernel].category != CATEGORY_GEMM)
            continue;
        const OperatorCost *cost = operator_cost_of(runs, *kernel);
        Floor floor =
            cost && softmax ? floor_of_run(model, runs, operator_run_of(runs, *kernel)) : (Floor){NAN, NAN};
        if (cost && softmax)
            floor.memory_ns *= (double)(1 - result_elements(softmax) *
                                                element_type_bytes[cost->traffic.type] / cost->traffic.bytes);
        fused_ns += fmin(time_ns, FUSED_SLOWDOWN * floor_time_ns(floor));
    }
    return 1 - fused_ns / total_ns;
}

static bool is_under_attention_operator(const Model *model, uint32_t kernel)
{
    uint32_t written = kernel == NONE ? NONE : kernel_written_operator(model, kernel);
    uint32_t above = written == NONE ? NONE : model_operator_above(model, written);
    for (const uint32_t *event = (uint32_t[]){written, above, NONE}; *event != NONE; event++)
        if (model_name_kind(model, model->trace->host.items[*event].name).operator_work == CATEGORY_ATTENTION)
            return true;
    return false;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    if (!(model->kernel_categories & 1U << CATEGORY_SOFTMAX) || !(model->kernel_traits & KERNEL_EAGER))
        return false;
    KernelFix fix = {.context = context};
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        Attention attention;
        if (model->device[i].category == CATEGORY_SOFTMAX && !model_kernel_is(model, i, KERNEL_OF_LOSS) &&
            kernel_is_unclaimed(context, i) && kernel_is_fusible(model, i) &&
            find_attention(context, i, &attention))
            kernel_fix_add(&fix, (FixedKernels){attention.kernels, attention.count,
                                                saved_share(context, &attention), .become_one = true,
                                                .example = attention.kernels});
    }
    facts->numbers[FELL_BACK] = is_under_attention_operator(model, kernel_fix_example(&fix));
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return kernel_fix_evidence(facts,
                               phrase("Attention runs as a product, a softmax and a product, which pass the "
                                      "whole matrix of scores through memory. That takes %s.",
                                      phrase_fix_cost(facts).text),
                               "A fused kernel");
}

static const char *advice_for(const FindingFacts *facts)
{
    if (facts->numbers[FELL_BACK] <= 0 || facts->language != LANGUAGE_PYTORCH)
        return NULL;
    return "scaled_dot_product_attention fell back to its unfused form. To see why, call it under "
           "torch.nn.attention.sdpa_kernel(SDPBackend.FLASH_ATTENTION). The usual causes are the dtype, the "
           "mask and the heads' width.";
}

const FindingDefinition unfused_attention_finding = {
    .tables = {VIEW_roofline, VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Use a fused attention kernel, such as FlashAttention.",
    .pytorch_advice = "Call torch.nn.functional.scaled_dot_product_attention(), or load a Hugging Face model "
                      "with attn_implementation=\"sdpa\".",
};
