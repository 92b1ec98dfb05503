/* The calls of the thread that drives the GPU, as a sequence of symbols in which a loop shows as a
 * repetition.
 *
 * Only the calls that do something on a device or on another rank are kept: launches, copies, memsets, waits,
 * collectives, allocations and frees. Two calls have the same symbol if they have the same name, and launch
 * the same kernel on the same device, or use the same communicator. Their lines are left out, because a
 * compiler unrolls and peels loops.
 */
#pragma once

#include "model/model.h"

enum {
    SYMBOL_WORKS = 1 << 0, /* a launch, even one that failed, or a collective */
    SYMBOL_WAITS = 1 << 1, /* The host cannot run ahead of it. */
    SYMBOL_UPLOADS = 1 << 2,
    SYMBOL_DOWNLOADS = 1 << 3,
    SYMBOL_ALLOCATES = 1 << 4,
    SYMBOL_MULTIPLIES = 1 << 5, /* a matrix product, a convolution or attention */
    SYMBOL_NORMALIZES = 1 << 6, /* a normalization, a softmax or attention */
    SYMBOL_ATTENDS = 1 << 7,
    SYMBOL_TRAINS = 1 << 8, /* a backward pass, or an optimizer's kernel */
};

typedef struct {
    unsigned traits;
    uint32_t first, last; /* its first and last positions in the sequence */
} Symbol;

typedef struct {
    uint32_t symbol, host_event;
    float kernel_ns;
} SequenceCall;

typedef struct {
    const Model *model;
    uint32_t thread;
    ARRAY(SequenceCall) calls;
    ARRAY(Symbol) symbols; /* in the order in which they first occur */
    size_t launches;       /* over all calls */
    double kernel_ns;
} CallSequence;

/* The sequence is empty if no thread launches anything. */
CallSequence sequence_of(const Model *model);
void sequence_free(CallSequence *sequence);

static inline uint32_t sequence_symbol(const CallSequence *sequence, size_t position)
{
    return sequence->calls.items[position].symbol;
}

/* Whether the call at a position has one of these SYMBOL_ traits. */
static inline bool sequence_call_is(const CallSequence *sequence, size_t position, unsigned traits)
{
    return sequence->symbols.items[sequence_symbol(sequence, position)].traits & traits;
}

/* Whether the program hung or was killed in the last call. */
static inline bool sequence_is_cut_off(const CallSequence *sequence)
{
    return sequence->model->trace->host.items[sequence->calls.items[sequence->calls.count - 1].host_event]
               .flags &
           HOST_UNFINISHED;
}

/* Whether two calls lie in one pass of a model: under one call of a module, one phase, or one operator of a
 * framework. */
bool sequence_in_one_pass(const CallSequence *sequence, size_t position, size_t later);

/* Whether the calls from `first` to `second` have a range that is named after a layer, as "blocks.7" is, and
 * those from `second` to `third` do not have it again. */
bool sequence_names_layers(const CallSequence *sequence, size_t first, size_t second, size_t third);
