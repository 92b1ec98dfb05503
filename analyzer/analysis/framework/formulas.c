#include "analysis/framework/formulas.h"

#include "analysis/framework/operands.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Each counts something of the operands from the formula's first on, and gives NAN if they do not tell. */
typedef Amount Count(const Operand in[]);

static int rank_of(const Operand *operand)
{
    return operand->shape.count;
}

/* 1 for a dimension that broadcasting would add. */
static Amount size_from_end(const Operand *operand, int place)
{
    return place <= rank_of(operand) ? operand->shape.items[rank_of(operand) - place] : 1;
}

static Amount all_but_last(const Operand *operand, int left_out)
{
    return integers_product(&operand->shape, 0, rank_of(operand) - left_out);
}

static Amount only_last(const Operand *operand, int kept)
{
    return integers_product(&operand->shape, rank_of(operand) - kept, rank_of(operand));
}

/* A single value stands for each dimension. */
static Amount value_at(const Operand *operand, int index)
{
    const Integers *value = &operand->value;
    if (!operand->has_value || (index >= value->count && value->count != 1))
        return NAN;
    return value->items[value->count == 1 ? 0 : index];
}

static Amount broadcast(const Operand in[], int operands, int left_out)
{
    Amount product = 1;
    for (int place = left_out + 1; place <= MOST_DIMENSIONS; place++) {
        Amount size = 1;
        for (int i = 0; i < operands && size == 1; i++)
            size = size_from_end(&in[i], place);
        product *= size;
    }
    return product;
}

static Amount elements(const Operand in[])
{
    return in[0].elements;
}

static Amount results(const Operand in[])
{
    return in[0].is_list ? in[0].elements : broadcast(in, 3, 0);
}

static Amount pairs(const Operand in[])
{
    return broadcast(in, 2, 0);
}

static Amount rows(const Operand in[])
{
    return rank_of(&in[0]) > 1 ? in[0].elements / in[0].shape.items[1] : 1;
}

static Amount product(const Operand in[])
{
    if (rank_of(&in[0]) == 0 || rank_of(&in[1]) == 0)
        return NAN;
    return broadcast(in, 2, 2) * only_last(&in[0], 2) * (rank_of(&in[1]) > 1 ? size_from_end(&in[1], 1) : 1);
}

static Amount linear(const Operand in[])
{
    return rank_of(&in[0]) && rank_of(&in[1]) ? all_but_last(&in[0], 1) * in[1].elements : NAN;
}

/* Query, key and value, with heads before positions. The key may have fewer heads. */
static Amount attention(const Operand in[])
{
    if (rank_of(&in[0]) < 2 || rank_of(&in[1]) < 2 || rank_of(&in[2]) < 2)
        return NAN;
    return all_but_last(&in[0], 1) * size_from_end(&in[1], 2) *
           (size_from_end(&in[0], 1) + size_from_end(&in[2], 1));
}

/* The weights are the last list: the states' comes before it. */
static Amount recurrence(const Operand in[])
{
    for (int i = 3; i > 0; i--)
        if (in[i].matrix_elements > 0 && rank_of(&in[0]))
            return all_but_last(&in[0], 1) * in[i].matrix_elements;
    return NAN;
}

static Amount recurrent_layer(const Operand in[])
{
    return linear(in) + all_but_last(&in[0], 1) * in[2].elements;
}

static Amount whole_part(Amount amount)
{
    return amount >= 0 && amount < (Amount)INT64_MAX ? (Amount)(int64_t)amount : NAN;
}

/* How many places a window takes along one dimension. With `overhangs`, the last may reach past the padding.
 */
static Amount places(Amount size, Amount window, Amount stride, Amount padding, Amount dilation,
                     bool overhangs)
{
    if (!(stride > 0))
        return NAN;
    Amount room = size + 2 * padding - dilation * (window - 1) - 1;
    Amount count = whole_part((room + (overhangs ? stride - 1 : 0)) / stride) + 1;
    return overhangs && (count - 1) * stride >= size + padding ? count - 1 : count;
}

/* Each weight is used once for each place of this tensor, which may have no batch dimension. */
static Amount at_each_place(const Operand *tensor, const Operand *weight)
{
    int dimensions = rank_of(weight) - 2;
    if (dimensions < 1 || rank_of(tensor) <= dimensions)
        return NAN;
    return all_but_last(tensor, dimensions + 1) * only_last(tensor, dimensions) * weight->elements;
}

static Amount transposed(const Operand in[])
{
    return at_each_place(&in[0], &in[1]);
}

/* Input, weight, bias, stride, padding, dilation. */
static Amount convolution(const Operand in[])
{
    int dimensions = rank_of(&in[1]) - 2;
    if (dimensions < 1 || rank_of(&in[0]) <= dimensions)
        return NAN;
    Amount macs = all_but_last(&in[0], dimensions + 1) * in[1].elements;
    for (int i = 0; i < dimensions; i++)
        macs *= places(size_from_end(&in[0], dimensions - i), size_from_end(&in[1], dimensions - i),
                       value_at(&in[3], i), value_at(&in[4], i), value_at(&in[5], i), false);
    return macs;
}

static Amount either_convolution(const Operand in[])
{
    return value_at(&in[6], 0) == 1 ? transposed(in) : convolution(in);
}

/* The output's gradient, input and weight; the eighth says "transposed", and the last which gradients to
 * make. */
static Amount convolution_backward(const Operand in[])
{
    return at_each_place(&in[value_at(&in[7], 0) == 1], &in[2]) *
           (value_at(&in[10], 0) + value_at(&in[10], 1));
}

/* Input, window, stride, padding; then a maximum's dilation; then whether windows overhang. */
static Amount pooling(const Operand in[], int dimensions, bool is_dilated)
{
    if (rank_of(&in[0]) <= dimensions)
        return NAN;
    const Operand *stride = in[2].value.count ? &in[2] : &in[1];
    Amount reads = all_but_last(&in[0], dimensions);
    for (int i = 0; i < dimensions; i++)
        reads *= value_at(&in[1], i) * places(size_from_end(&in[0], dimensions - i), value_at(&in[1], i),
                                              value_at(stride, i), value_at(&in[3], i),
                                              is_dilated ? value_at(&in[4], i) : 1,
                                              value_at(&in[4 + is_dilated], 0) == 1);
    return reads;
}

#define POOLING(name, dimensions, is_dilated)                                                                \
    static Amount name(const Operand in[])                                                                   \
    {                                                                                                        \
        return pooling(in, dimensions, is_dilated);                                                          \
    }
POOLING(max_pooling_1, 1, true)
POOLING(max_pooling_2, 2, true)
POOLING(max_pooling_3, 3, true)
POOLING(average_pooling_1, 1, false)
POOLING(average_pooling_2, 2, false)
POOLING(average_pooling_3, 3, false)

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Two neighbouring windows share an element unless their border falls between two. */
static Amount adaptive_pooling(const Operand in[])
{
    int dimensions = in[1].value.count;
    if (!in[1].has_value || dimensions == 0 || rank_of(&in[0]) <= dimensions)
        return NAN;
    Amount reads = all_but_last(&in[0], dimensions);
    for (int i = 0; i < dimensions; i++) {
        int64_t size = in[0].shape.items[rank_of(&in[0]) - dimensions + i], windows = in[1].value.items[i];
        reads *= (Amount)size + windows - common_divisor(size, windows);
    }
    return reads;
}

enum {
    NORMALIZING = 5, /* operations an element */
    RESCALING = 2    /* by statistics that are already known */
};

static Amount batch_normalization(const Operand in[])
{
    return in[0].elements * (value_at(&in[5], 0) == 0 ? RESCALING : NORMALIZING);
}

typedef enum {
    FLOPS,
    MACS
} Unit;

typedef struct {
    Count *count; /* NULL for no arithmetic at all */
    int first_operand, times;
    Unit unit;
    const char *names; /* between spaces, with no "aten::", and no "_" for in place */
} Formula;

static const Formula FORMULAS[] = {
    {product, 0, 1, MACS, " mm bmm matmul mv dot vdot _int_mm _scaled_mm "},
    {product, 1, 1, MACS, " addmm baddbmm addbmm addmv _addmm_activation "},
    {linear, 0, 1, MACS, " linear mkldnn_linear "},
    {convolution, 0, 1, MACS, " conv1d conv2d conv3d "},
    {transposed, 0, 1, MACS, " conv_transpose1d conv_transpose2d conv_transpose3d "},
    {either_convolution, 0, 1, MACS, " convolution _convolution "},
    {convolution_backward, 0, 1, MACS, " convolution_backward "},
    {attention, 0, 1, MACS,
     " scaled_dot_product_attention _scaled_dot_product_attention_math _scaled_dot_product_flash_attention"
     " _scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_efficient_attention"
     " _scaled_dot_product_cudnn_attention "},
    {attention, 1, 2, MACS,
     " _scaled_dot_product_flash_attention_backward _scaled_dot_product_flash_attention_for_cpu_backward"
     " _scaled_dot_product_efficient_attention_backward _scaled_dot_product_cudnn_attention_backward "},
    {recurrence, 0, 1, MACS, " lstm gru rnn_tanh rnn_relu _cudnn_rnn "},
    {recurrent_layer, 0, 1, MACS, " mkldnn_rnn_layer "},

    {batch_normalization, 0, 1, FLOPS,
     " batch_norm native_batch_norm cudnn_batch_norm miopen_batch_norm _batch_norm_impl_index "},
    {elements, 0, RESCALING, FLOPS, " _native_batch_norm_legit_no_training _batch_norm_no_update "},
    {elements, 0, NORMALIZING, FLOPS,
     " layer_norm native_layer_norm group_norm native_group_norm instance_norm rms_norm _fused_rms_norm"
     " _native_batch_norm_legit _native_batch_norm_legit_functional _batch_norm_with_update"
     " softmax _softmax _safe_softmax log_softmax _log_softmax "},
    {elements, 0, 2 * NORMALIZING, FLOPS,
     " native_batch_norm_backward cudnn_batch_norm_backward miopen_batch_norm_backward batch_norm_backward"
     " native_layer_norm_backward native_group_norm_backward _fused_rms_norm_backward "},
    {elements, 0, 3, FLOPS, " _softmax_backward_data _log_softmax_backward_data var std var_mean std_mean "},

    {elements, 0, 1, FLOPS,
     " relu relu6 leaky_relu prelu _prelu_kernel rrelu rrelu_with_noise elu selu celu gelu silu mish glu "
     "sigmoid"
     " log_sigmoid log_sigmoid_forward tanh hardtanh hardsigmoid hardswish hardshrink softshrink softplus "
     "threshold"
     " threshold_backward leaky_relu_backward _prelu_kernel_backward elu_backward gelu_backward silu_backward"
     " mish_backward glu_backward sigmoid_backward log_sigmoid_backward tanh_backward hardtanh_backward"
     " hardsigmoid_backward hardswish_backward softplus_backward"
     " neg abs sign sgn sqrt rsqrt square reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan erf "
     "floor"
     " ceil round clamp clamp_min clamp_max clip"
     " sum mean prod amax amin max min argmax argmin cumsum cumprod"
     " max_pool2d_with_indices_backward max_pool3d_with_indices_backward adaptive_max_pool2d_backward"
     " adaptive_max_pool3d_backward "},
    {elements, 1, 1, FLOPS,
     " avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward "},
    {results, 0, 1, FLOPS,
     " add sub rsub mul div true_divide floor_divide remainder fmod pow maximum minimum "},
    {results, 0, 3, FLOPS, " addcmul addcdiv lerp "},
    {elements, 0, 2, FLOPS, " norm linalg_vector_norm "},
    {pairs, 0, 3, FLOPS, " mse_loss "},
    {pairs, 1, 2, FLOPS, " mse_loss_backward "},
    {rows, 0, 1, FLOPS, " nll_loss_forward nll_loss2d_forward "},
    {rows, 1, 1, FLOPS, " nll_loss_backward nll_loss2d_backward "},

    {max_pooling_1, 0, 1, FLOPS, " max_pool1d max_pool1d_with_indices "},
    {max_pooling_2, 0, 1, FLOPS, " max_pool2d max_pool2d_with_indices "},
    {max_pooling_3, 0, 1, FLOPS, " max_pool3d max_pool3d_with_indices "},
    {average_pooling_1, 0, 1, FLOPS, " avg_pool1d "},
    {average_pooling_2, 0, 1, FLOPS, " avg_pool2d "},
    {average_pooling_3, 0, 1, FLOPS, " avg_pool3d "},
    {adaptive_pooling, 0, 1, FLOPS,
     " adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d"
     " adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d "},

    {NULL, 0, 0, FLOPS,
     " dropout native_dropout native_dropout_backward feature_dropout alpha_dropout feature_alpha_dropout"
     /* Views, and tensors' own affairs. */
     " view view_as _unsafe_view reshape reshape_as _reshape_alias flatten unflatten squeeze unsqueeze expand"
     " expand_as broadcast_to broadcast_tensors t transpose permute movedim swapaxes numpy_T mT as_strided "
     "alias"
     " detach slice select narrow split split_with_sizes unsafe_split chunk unsafe_chunk tensor_split unbind "
     "unfold"
     " diagonal view_as_real view_as_complex real imag conj resolve_conj resolve_neg lift_fresh result_type "
     "item"
     " _local_scalar_dense is_nonzero is_same_size is_pinned size sym_size stride set resize resize_as"
     " record_stream _has_compatible_shallow_copy_type _assert_async _assert_tensor_metadata"
     /* Making, copying and picking. */
     " empty empty_like empty_strided empty_permuted new_empty new_empty_strided zeros zeros_like new_zeros "
     "ones"
     " ones_like new_ones full full_like new_full scalar_tensor arange linspace eye fill zero rand randn "
     "randint"
     " randperm rand_like randn_like random uniform normal bernoulli multinomial to _to_copy type_as copy "
     "clone"
     " contiguous pin_memory _pin_memory cat concat stack repeat repeat_interleave tile flip roll pad"
     " constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d"
     " replication_pad3d pixel_shuffle pixel_unshuffle channel_shuffle im2col upsample_nearest1d "
     "upsample_nearest2d"
     " upsample_nearest3d tril triu embedding one_hot index index_select index_put _index_put_impl index_copy"
     " gather scatter take where masked_fill masked_select masked_scatter nonzero slice_backward "
     "select_backward"
     /* Truth values. */
     " eq ne lt le gt ge equal all any isnan isinf isfinite isin logical_and logical_or logical_not "
     "logical_xor"
     " bitwise_and bitwise_or bitwise_not bitwise_xor __and_ __or_ __xor_ __iand_ __ior_ "},
    {elements, 0, 1, FLOPS, " embedding_backward embedding_dense_backward "},
};

/* Bookkeeping and communication. */
static const char *const IDLE_PREFIXES[] = {"CUDAGraph.replay",
                                            "torch.compile",
                                            "c10d::",
                                            "_c10d_functional::",
                                            "record_param_comms",
                                            "profiler::",
                                            "prim::",
                                            "torch::distributed::",
                                            "torch.distributed.",
                                            "detach",
                                            "TorchDynamo Cache Lookup",
                                            "Pregraph bytecode",
                                            "AOTDispatcher Runtime Wrapper"};

static bool pass_prefix(const char **name, const char *prefix)
{
    bool found = strncmp(*name, prefix, strlen(prefix)) == 0;
    *name += found ? strlen(prefix) : 0;
    return found;
}

static const Formula *find_formula(const char *name, bool *on_lists)
{
    static const Formula idle = {0};
    for (size_t i = 0; i < sizeof IDLE_PREFIXES / sizeof *IDLE_PREFIXES; i++)
        if (pass_prefix(&name, IDLE_PREFIXES[i]))
            return &idle;
    if (!pass_prefix(&name, "aten::"))
        return NULL;
    *on_lists = pass_prefix(&name, "_foreach_");
    char word[80];
    size_t length = strlen(name);
    if (length == 0 || length + sizeof "  " > sizeof word || strchr(name, ' '))
        return NULL;
    snprintf(word, sizeof word, " %.*s ", (int)(length - (name[length - 1] == '_')), name);
    for (size_t i = 0; i < sizeof FORMULAS / sizeof *FORMULAS; i++)
        if (strstr(FORMULAS[i].names, word))
            return &FORMULAS[i];
    return NULL;
}

bool formula_work(const char *name, const char *shapes, const char *values, Work *work)
{
    bool on_lists = false;
    const Formula *formula = find_formula(name, &on_lists);
    *work = (Work){0};
    if (!formula || !formula->count)
        return formula != NULL;
    Operands operands;
    /* A long list's shapes are not recorded. */
    if (!operands_read(&operands, shapes, values) || on_lists != operands.of[0].is_list)
        return false;
    Amount count = formula->count(operands.of + formula->first_operand) * formula->times;
    Amount flops = whole_part(formula->unit == MACS ? 2 * count : count);
    if (isnan(flops))
        return false;
    *work = (Work){formula->unit == MACS ? (int64_t)count : 0, (int64_t)flops};
    return true;
}
