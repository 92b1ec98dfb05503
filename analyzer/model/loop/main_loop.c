#include "model/loop/main_loop.h"

#include "model/loop/first_landmark.h"

#include <stdlib.h>

enum {
    MOST_LAYERS = 128, /* A repetition with more turns is not the layers of a model. */
    LEAST_TURNS_WITHOUT_WAIT = 16,
    LEAST_LAUNCHES_IN_A_PASS = 200, /* more than one layer has */
    LEAST_KINDS_FOR_TWO_TURNS = 8,
    LEAST_TURNS_IN_AN_EPOCH = 100,
    MOST_KINDS_IN_A_CHECK = 3,
    MOST_LAUNCHES_IN_A_CHECK = 6,
    TRAINING_DIVISOR = 8, /* A loop that trains needs only 1/8 of the launches. */
    MOST_STAGES = 7,      /* of a time step, as in the methods of Runge and Kutta */
};

typedef enum {
    BY_TIME,
    BY_LAUNCHES
} Measure;

/* Whether it has at least 1/divisor of the sequence's work. */
static bool holds_share(const CallSequence *sequence, const Repetition *loop, Measure measure, int divisor)
{
    double scale = (double)loop->anchors.count * divisor;
    return measure == BY_TIME ? sequence->kernel_ns > 0 && loop->kernel_ns * scale >= sequence->kernel_ns
                              : loop->launches * scale >= (double)sequence->launches;
}

/* Measures the repetition, unless the cheap tests rule it out. */
static bool is_regular(const CallSequence *sequence, Repetition *loop)
{
    if (!repetition_is_even(sequence, loop) ||
        sequence_in_one_pass(sequence, loop->typical.start, loop->typical.end))
        return false;
    repetition_measure(sequence, loop);
    return loop->kinds_of_launch > 0 && loop->regular_share >= LEAST_REGULAR_SHARE;
}

/* Whether other kernels run both before and after it, as an embedding and a head do around a model's layers.
 */
static bool is_framed(const CallSequence *sequence, const Repetition *loop)
{
    uint32_t first = loop->anchors.items[0], last = loop->anchors.items[loop->anchors.count - 1];
    bool before = false, after = false;
    for (size_t i = 0; i < sequence->symbols.count; i++) {
        const Symbol *symbol = &sequence->symbols.items[i];
        if (loop->in_body[i] || !(symbol->traits & SYMBOL_WORKS))
            continue;
        before |= symbol->first < first;
        after |= symbol->last > last;
    }
    return before && after;
}

static bool is_neural_network(const Repetition *loop)
{
    return loop->traits & SYMBOL_MULTIPLIES && loop->traits & SYMBOL_NORMALIZES;
}

static bool has_named_layers(const CallSequence *sequence, const Repetition *loop)
{
    const uint32_t *anchor = &loop->anchors.items[loop->anchors.count / 2];
    return loop->anchors.count > 2 && sequence_names_layers(sequence, anchor[-1], anchor[0], anchor[1]);
}

/* Tells the passes of a network from its layers, which may wait and copy too. A pass reads its output, or is
 * too large for a layer. A small network without attention also shows by its input, or by having no frame. */
static bool are_whole_passes(const CallSequence *sequence, const Repetition *loop)
{
    if (has_named_layers(sequence, loop))
        return false;
    if (loop->traits & SYMBOL_DOWNLOADS ||
        (loop->launches >= LEAST_LAUNCHES_IN_A_PASS && !is_framed(sequence, loop)))
        return true;
    return loop->traits & SYMBOL_WAITS && !(loop->traits & SYMBOL_ATTENDS) &&
           (loop->traits & SYMBOL_UPLOADS || !is_framed(sequence, loop));
}

static bool trains(const Repetition *loop)
{
    return loop->traits & SYMBOL_TRAINS && loop->traits & SYMBOL_MULTIPLIES;
}

static bool can_be_steps(const CallSequence *sequence, const Repetition *loop)
{
    size_t turns = loop->anchors.count;
    if (turns == 2)
        return trains(loop) && loop->kinds_of_launch >= LEAST_KINDS_FOR_TWO_TURNS &&
               !is_framed(sequence, loop);
    if (turns > MOST_LAYERS || trains(loop))
        return true;
    if (is_neural_network(loop))
        return are_whole_passes(sequence, loop);
    return loop->traits & SYMBOL_WAITS || (turns >= LEAST_TURNS_WITHOUT_WAIT && !is_framed(sequence, loop));
}

/* How an inner repetition lies in the turns of an outer one. */
typedef struct {
    uint32_t turns; /* the median number of inner turns in an outer one */
    double mean_turns;
    bool is_constant;     /* Three of four outer turns have that number. */
    bool is_mostly_inner; /* The outer's own launches are a small part of its work. */
    bool has_own_start;   /* The outer has a launch of its own before the first inner turn. */
    bool is_check;        /* The outer only reads a result, perhaps after a few launches. */
} Nesting;

static void count_inner_turns(const Repetition *outer, const Repetition *inner, Nesting *nesting)
{
    int64_t counts[SAMPLED_TURNS];
    size_t count = outer->turn_count, usual = 0;
    for (size_t i = 0; i < count; i++)
        counts[i] = (int64_t)(repetition_anchor_from(inner, outer->turns[i].end) -
                              repetition_anchor_from(inner, outer->turns[i].start));
    qsort(counts, count, sizeof *counts, value_order);
    nesting->turns = counts[(count - 1) / 2];
    for (size_t i = 0; i < count; i++) {
        usual += counts[i] == nesting->turns;
        nesting->mean_turns += (double)counts[i] / (double)count;
    }
    nesting->is_constant = usual * 4 >= count * 3;
}

/* After a check has read its result, the next launch is the inner loop's. After a model's output is read, the
 * next pass begins with launches of its own. */
static bool resumes_after_read(const CallSequence *sequence, const Repetition *outer, const Repetition *inner)
{
    size_t at = outer->typical.start;
    while (at < outer->typical.end && (inner->in_body[sequence_symbol(sequence, at)] ||
                                       !sequence_call_is(sequence, at, SYMBOL_DOWNLOADS)))
        at++;
    if (at == outer->typical.end)
        return false;
    while (at < sequence->calls.count && !sequence_call_is(sequence, at, SYMBOL_WORKS))
        at++;
    return at < sequence->calls.count && inner->in_body[sequence_symbol(sequence, at)];
}

/* Leaves out the launches of the body of `except`, which may be NULL. */
static size_t launches_in(const CallSequence *sequence, Turn turn, const Repetition *except)
{
    size_t launches = 0;
    for (size_t at = turn.start; at < turn.end; at++)
        launches += sequence_call_is(sequence, at, SYMBOL_WORKS) &&
                    !(except && except->in_body[sequence_symbol(sequence, at)]);
    return launches;
}

static Nesting nesting_of(const CallSequence *sequence, const Repetition *outer, const Repetition *inner)
{
    Nesting nesting = {0};
    count_inner_turns(outer, inner, &nesting);
    double turns = nesting.mean_turns;
    nesting.is_mostly_inner = inner->launches * turns >= 0.7 * outer->launches &&
                              inner->kernel_ns * turns >= 0.5 * outer->kernel_ns;
    unsigned own_kinds = 0, own_traits = 0;
    uint32_t inner_start = inner->anchors.items[0];
    while (!inner->in_body[sequence_symbol(sequence, inner_start)] ||
           !sequence_call_is(sequence, inner_start, SYMBOL_WORKS))
        inner_start++;
    for (size_t i = 0; i < sequence->symbols.count; i++) {
        const Symbol *symbol = &sequence->symbols.items[i];
        if (!outer->in_body[i] || inner->in_body[i])
            continue;
        own_traits |= symbol->traits;
        own_kinds += (symbol->traits & SYMBOL_WORKS) != 0;
        nesting.has_own_start |=
            symbol->traits & (SYMBOL_WORKS | SYMBOL_UPLOADS) && symbol->first < inner_start;
    }
    bool are_stages =
        nesting.turns <= MOST_STAGES && (nesting.has_own_start || !(inner->traits & SYMBOL_WAITS));
    bool is_small = own_kinds <= MOST_KINDS_IN_A_CHECK &&
                    launches_in(sequence, outer->typical, inner) <= MOST_LAUNCHES_IN_A_CHECK;
    nesting.is_check = is_small && !are_stages && !(own_traits & SYMBOL_UPLOADS) &&
                       resumes_after_read(sequence, outer, inner);
    return nesting;
}

/* Both are one loop, and the outer's anchor is missing from some iterations. The inner's anchor may instead
 * also occur in something else, as a forward pass does in validation. Its body is then only a part of an
 * iteration. */
static bool has_better_anchor(const CallSequence *sequence, const Repetition *outer, const Repetition *inner,
                              const Nesting *nesting)
{
    if ((anchor_is_wait(sequence, inner->anchor) && outer->anchor.after == NONE &&
         !anchor_is_wait(sequence, outer->anchor) && inner->anchors.count <= outer->anchors.count + 2) ||
        inner->launches * nesting->turns < 0.6 * (double)launches_in(sequence, outer->typical, NULL))
        return false;
    return inner->regular_share >= outer->regular_share - (nesting->is_constant ? 0 : 0.1) &&
           (inner->traits & SYMBOL_WAITS || !(outer->traits & SYMBOL_WAITS) || nesting->is_check);
}

/* Whether `inner`, which has more anchors, is a better main loop than `outer`. */
static bool is_better(const CallSequence *sequence, const Repetition *outer, const Repetition *inner)
{
    Nesting nesting = nesting_of(sequence, outer, inner);
    if (nesting.turns == 0 || !nesting.is_mostly_inner)
        return false;
    if (outer->traits & SYMBOL_TRAINS && !(inner->traits & SYMBOL_TRAINS))
        return false;
    if (nesting.turns == 1 || (nesting.turns == 2 && !nesting.is_constant && !nesting.has_own_start))
        return has_better_anchor(sequence, outer, inner, &nesting);
    if (!(inner->traits & SYMBOL_WAITS) && outer->traits & SYMBOL_WAITS)
        return (nesting.is_check && !is_neural_network(inner)) || trains(inner);
    if (!can_be_steps(sequence, inner))
        return false;
    if (nesting.is_check || nesting.turns >= LEAST_TURNS_IN_AN_EPOCH ||
        nesting.turns >= 4 * outer->anchors.count)
        return true;
    return inner->traits & SYMBOL_TRAINS || (!nesting.has_own_start && nesting.turns > 2);
}

/* Returns NULL if none will do. */
static Repetition *outermost_loop(const CallSequence *sequence, Repetitions *loops, Measure measure,
                                  size_t least_count)
{
    ARRAY_FOR_EACH (loop, loops)
        if (loop->anchors.count >= least_count && is_regular(sequence, loop) &&
            holds_share(sequence, loop, measure, 2) && can_be_steps(sequence, loop))
            return loop;
    return NULL;
}

/* Validation and sampling repeat the forward pass, and may do more work than the training between them. */
static Repetition *outermost_training(const CallSequence *sequence, Repetitions *loops)
{
    unsigned traits = 0;
    ARRAY_FOR_EACH (symbol, &sequence->symbols)
        traits |= symbol->traits;
    if (!(traits & SYMBOL_TRAINS))
        return NULL;
    ARRAY_FOR_EACH (loop, loops)
        if (loop->anchors.count >= 3 && is_regular(sequence, loop) && trains(loop) &&
            holds_share(sequence, loop, BY_LAUNCHES, TRAINING_DIVISOR))
            return loop;
    return NULL;
}

/* Set-up and teardown often share a launch, so two turns are the last resort. */
static Repetition *choose(const CallSequence *sequence, Repetitions *loops)
{
    Repetition *chosen = outermost_training(sequence, loops);
    chosen = chosen ? chosen : outermost_loop(sequence, loops, BY_TIME, 3);
    chosen = chosen ? chosen : outermost_loop(sequence, loops, BY_LAUNCHES, 3);
    if (!chosen)
        return outermost_loop(sequence, loops, BY_LAUNCHES, 2);
    for (Repetition *inner = chosen + 1; inner < loops->items + loops->count; inner++)
        if (is_regular(sequence, inner) && is_better(sequence, chosen, inner))
            chosen = inner;
    return chosen;
}

/* An anchor near the start of an iteration leaves little to match before it; see iterations.h. */
static void move_to_start(const CallSequence *sequence, Repetition *loop)
{
    uint32_t symbol = first_landmark_of(sequence, loop);
    if (symbol == NONE && anchor_is_wait(sequence, loop->anchor))
        repetition_move_after_waits(sequence, loop);
    if (symbol == NONE || (symbol == loop->anchor.symbol && loop->anchor.after == NONE) ||
        loop->turn_count < 2)
        return;
    Anchor anchor = {symbol, NONE, loop->anchors.count};
    repetition_free(loop);
    *loop = repetition_at(sequence, anchor);
    repetition_measure(sequence, loop);
}

static bool is_about(double launches, double known_launches)
{
    return launches * 2 < known_launches * 3 && known_launches * 2 < launches * 3;
}

/* A part of a run may make a loop that is nested in the main one, or around it, look better. */
static Repetition *keep_to_known(const CallSequence *sequence, Repetitions *loops, Repetition *chosen,
                                 double known_launches)
{
    if (known_launches == 0 || (chosen && is_about(chosen->launches, known_launches)))
        return chosen;
    ARRAY_FOR_EACH (loop, loops)
        if (loop->anchors.count >= 3 && is_regular(sequence, loop) &&
            is_about(loop->launches, known_launches) && holds_share(sequence, loop, BY_LAUNCHES, 2))
            return loop;
    return chosen;
}

Repetition main_loop_of(const CallSequence *sequence, double known_launches)
{
    Repetitions loops = repetitions_find(sequence);
    Repetition *chosen = keep_to_known(sequence, &loops, choose(sequence, &loops), known_launches);
    Repetition loop = chosen ? *chosen : (Repetition){0};
    ARRAY_FOR_EACH (other, &loops)
        if (other != chosen)
            repetition_free(other);
    array_free(&loops);
    if (chosen)
        move_to_start(sequence, &loop);
    return loop;
}
