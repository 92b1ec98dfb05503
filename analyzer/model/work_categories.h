/* The kind of work that an operator or a kernel does, in words that do not depend on the GPU's vendor. */
#pragma once

/* X(constant, its name in a table, how a sentence says it) */
#define WORK_CATEGORIES(X)                                                                                   \
    X(OTHER, "other", "other kernels")                                                                       \
    X(GEMM, "gemm", "matrix products")                                                                       \
    X(CONVOLUTION, "convolution", "convolutions")                                                            \
    X(ATTENTION, "attention", "attention")                                                                   \
    X(NORMALIZATION, "normalization", "normalization")                                                       \
    X(SOFTMAX, "softmax", "softmax")                                                                         \
    X(ELEMENTWISE, "elementwise", "elementwise work")                                                        \
    X(REDUCTION, "reduction", "reductions")                                                                  \
    X(COPY, "copy", "casts and copies")                                                                      \
    X(INDEXING, "indexing", "indexing")                                                                      \
    X(OPTIMIZER, "optimizer", "the optimizer's kernels")                                                     \
    X(COMMUNICATION, "communication", "communication")

#define WORK_CATEGORY_CONSTANT(constant, name, words) CATEGORY_##constant,
typedef enum {
    WORK_CATEGORIES(WORK_CATEGORY_CONSTANT) WORK_CATEGORY_COUNT
} WorkCategory;
#undef WORK_CATEGORY_CONSTANT

extern const char *const work_category_names[WORK_CATEGORY_COUNT];
extern const char *const work_category_words[WORK_CATEGORY_COUNT];

/* The kernel's own work, as far as its name tells, and otherwise that of the PyTorch operator that launched
 * it. Either may be NULL. It searches the names, so call it once for each pair, not for each event. */
WorkCategory work_category_of(const char *aten_operator, const char *kernel);
