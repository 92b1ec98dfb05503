#include "model/formula_choice.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

#define FORMULA(function, first_operand, multiplier, unit, names) " " names " ",
#define NO_ARITHMETIC(names)
static const char *const formula_names[] = {
#include "model/formulas.def"
};
#undef FORMULA
#undef NO_ARITHMETIC

#define FORMULA(function, first_operand, multiplier, unit, names)
#define NO_ARITHMETIC(names) " " names " ",
static const char *const no_arithmetic_names[] = {
#include "model/formulas.def"
};
#undef FORMULA
#undef NO_ARITHMETIC

static const char *const traffic_names[] = {
#define TRAFFIC(function, number, need, names) " " names " ",
#include "model/traffic.def"
#undef TRAFFIC
};

/* Operators with no formula that PyTorch writes in terms of other operators. */
static const char *const composite_names[] = {
    " einsum tensordot inner outer ger kron linalg_matmul linalg_multi_dot linalg_vecdot chain_matmul "
    "matrix_power "
    "linalg_matrix_power bilinear ",
    " lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell _convolution_mode ",
    " cross_entropy_loss nll_loss nll_loss_nd nll_loss2d l1_loss kl_div binary_cross_entropy_with_logits "
    "poisson_nll_loss cosine_embedding_loss hinge_embedding_loss margin_ranking_loss triplet_margin_loss "
    "ctc_loss ",
    " cosine_similarity pairwise_distance cdist pdist linalg_norm linalg_matrix_norm frobenius_norm "
    "_weight_norm "
    "embedding_bag ",
    " multiply divide subtract negative absolute float_power nanmean diff sum_to_size isclose allclose "
    "argsort "
    "logsumexp special_softmax special_log_softmax special_expit gather_backward index_select_backward "
    "value_selecting_reduction_backward "};

/* These read the parts of a sparse tensor. The other operators on such tensors have "sparse" in their names.
 */
static const char *const sparse_part_names[] = {
    " _nnz _indices _values sparse_dim dense_dim crow_indices col_indices ccol_indices row_indices "};

/* Operators outside "aten::" that only do bookkeeping or communication. */
static const char *const no_arithmetic_prefixes[] = {"CUDAGraph.replay",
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

enum {
    FORMULA_COUNT = sizeof formula_names / sizeof *formula_names,
    TRAFFIC_COUNT = sizeof traffic_names / sizeof *traffic_names,
    NO_ARITHMETIC_COUNT = sizeof no_arithmetic_names / sizeof *no_arithmetic_names,
    COMPOSITE_COUNT = sizeof composite_names / sizeof *composite_names,
    PREFIX_COUNT = sizeof no_arithmetic_prefixes / sizeof *no_arithmetic_prefixes,
    WORD_BYTES = 80
};
_Static_assert(FORMULA_COUNT <= UINT8_MAX + 1 && TRAFFIC_COUNT <= UINT8_MAX + 1,
               "a row's index fits FormulaChoice.row");

/* Returns the index of the first list that contains the word, or -1. */
static int find_word(const char *word, const char *const lists[], int count)
{
    for (int i = 0; i < count; i++)
        if (strstr(lists[i], word))
            return i;
    return -1;
}

/* Turns "add" and the in-place "add_" into " add ". Returns false for a name that no list can contain. */
static bool make_word(char word[WORD_BYTES], const char *name)
{
    size_t length = strlen(name);
    if (length == 0 || length + sizeof "  " > WORD_BYTES || strchr(name, ' '))
        return false;
    snprintf(word, WORD_BYTES, " %.*s ", (int)(length - (name[length - 1] == '_')), name);
    return true;
}

static FormulaChoice choose_rows(const char *word, bool takes_lists)
{
    int row = find_word(word, formula_names, FORMULA_COUNT),
        traffic = find_word(word, traffic_names, TRAFFIC_COUNT);
    return (FormulaChoice){.kind = row < 0       ? FORMULA_NONE
                                   : takes_lists ? FORMULA_ON_LISTS
                                                 : FORMULA_ON_TENSORS,
                           .row = row < 0 ? 0 : row,
                           .has_traffic = traffic >= 0,
                           .traffic_row = traffic < 0 ? 0 : traffic,
                           .takes_lists = takes_lists};
}

static FormulaChoice choose_for_aten(const char *name)
{
    bool takes_lists = text_skip(&name, "_foreach_");
    char word[WORD_BYTES];
    if (!make_word(word, name))
        return (FormulaChoice){.kind = FORMULA_NONE};
    FormulaChoice choice = choose_rows(word, takes_lists);
    choice.is_in_place = name[strlen(name) - 1] == '_';
    if (choice.kind != FORMULA_NONE)
        return choice;
    if (find_word(word, sparse_part_names, 1) >= 0)
        return (FormulaChoice){.kind = FORMULA_NO_ARITHMETIC, .is_sparse = true};
    if (find_word(word, composite_names, COMPOSITE_COUNT) >= 0)
        return (FormulaChoice){.kind = FORMULA_COMPOSITE};
    if (find_word(word, no_arithmetic_names, NO_ARITHMETIC_COUNT) >= 0)
        choice.kind = FORMULA_NO_ARITHMETIC;
    choice.is_builtin = true;
    choice.is_sparse = strstr(name, "sparse") != NULL;
    return choice;
}

/* An extension's operator is listed with its namespace, and an autograd function with its capital letter, so
 * neither is mistaken for one of ATen. */
static FormulaChoice choose_for_extension(const char *name)
{
    if (text_skip(&name, "triton_poi_"))
        name = "Inductor::pointwise";
    else if (text_skip(&name, "triton_red_") || text_skip(&name, "triton_per_"))
        name = "Inductor::reduction";
    char word[WORD_BYTES];
    bool may_be_listed = (strstr(name, "::") || (*name >= 'A' && *name <= 'Z')) && make_word(word, name);
    return may_be_listed ? choose_rows(word, false) : (FormulaChoice){.kind = FORMULA_NONE};
}

FormulaChoice formula_choice_of(const char *operator_name)
{
    if (text_skip(&operator_name, "aten::"))
        return choose_for_aten(operator_name);
    for (int i = 0; i < PREFIX_COUNT; i++)
        if (text_skip(&operator_name, no_arithmetic_prefixes[i]))
            return (FormulaChoice){.kind = FORMULA_NO_ARITHMETIC};
    if (text_skip(&operator_name, "Torch-Compiled Region") || text_skip(&operator_name, "CompiledFunction"))
        return (FormulaChoice){.kind = FORMULA_NONE, .is_builtin = true};
    return choose_for_extension(operator_name);
}
