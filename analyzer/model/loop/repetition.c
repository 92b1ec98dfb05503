#include "model/loop/repetition.h"

#include "base/sorted.h"

#include <stdlib.h>

enum {
    MOST_ANCHORS = 32,
    PAIR_BITS = 12
};

typedef ARRAY(Anchor) Anchors;

/* All the anchors that occur equally often. */
typedef struct {
    Anchor first;
    uint32_t members;
} AnchorClass;

typedef ARRAY(AnchorClass) AnchorClasses;

/* A pair whose slot is taken is not counted. A loop has other pairs that serve as well. */
static void count_pair(Anchor slots[], uint32_t after, uint32_t symbol)
{
    Anchor *slot = &slots[(after * 0x9e3779b1U + symbol) * 0x85ebca6bU >> (32 - PAIR_BITS)];
    if (slot->count == 0)
        *slot = (Anchor){symbol, after, 0};
    slot->count += (slot->symbol == symbol) & (slot->after == after);
}

/* Returns an anchor for each symbol, and then the slots of the pairs. */
static Anchors count_anchors(const CallSequence *sequence)
{
    Anchors anchors = {0};
    size_t symbols = sequence->symbols.count;
    for (uint32_t i = 0; i < symbols + (1U << PAIR_BITS); i++)
        *array_push(&anchors) = (Anchor){i, NONE, 0};
    uint32_t previous = NONE, launch = NONE;
    for (size_t i = 0; i < sequence->calls.count; previous = sequence_symbol(sequence, i++)) {
        uint32_t symbol = sequence_symbol(sequence, i);
        anchors.items[symbol].count +=
            symbol != previous && sequence_call_is(sequence, i, SYMBOL_WORKS | SYMBOL_WAITS);
        if (symbol == previous || !sequence_call_is(sequence, i, SYMBOL_WORKS))
            continue;
        if (launch != NONE && launch != symbol)
            count_pair(anchors.items + symbols, launch, symbol);
        launch = symbol;
    }
    return anchors;
}

static int by_falling_weight(const void *left, const void *right)
{
    const AnchorClass *a = left, *b = right;
    int64_t of_a = (int64_t)a->members * a->members * a->first.count,
            of_b = (int64_t)b->members * b->members * b->first.count;
    return of_a != of_b ? value_order(&of_b, &of_a) : (a->first.count > b->first.count ? 1 : -1);
}

static int by_count(const void *left, const void *right)
{
    const Anchor *a = left, *b = right;
    return (a->count > b->count) - (a->count < b->count);
}

/* A loop gives many anchors the same count. Of those, the launch that occurs first is nearest to the start of
 * an iteration. */
static Anchors choose_anchors(const CallSequence *sequence)
{
    Anchors anchors = count_anchors(sequence);
    AnchorClasses classes = {0};
    IdMap by_counts = {0};
    ARRAY_FOR_EACH (anchor, &anchors) {
        if (anchor->count < 2)
            continue;
        uint32_t *index = id_map_at(&by_counts, anchor->count, 0);
        if (*index >= classes.count) {
            *index = classes.count;
            *array_push(&classes) = (AnchorClass){*anchor, 0};
        }
        AnchorClass *known = &classes.items[*index];
        known->members++;
        if (anchor_is_wait(sequence, known->first) && !anchor_is_wait(sequence, *anchor))
            known->first = *anchor;
    }
    anchors.count = value_min(classes.count, MOST_ANCHORS);
    if (anchors.count > 0) {
        qsort(classes.items, classes.count, sizeof *classes.items, by_falling_weight);
        for (size_t i = 0; i < anchors.count; i++)
            anchors.items[i] = classes.items[i].first;
        qsort(anchors.items, anchors.count, sizeof *anchors.items, by_count);
    }
    array_free(&classes);
    id_map_free(&by_counts);
    return anchors;
}

/* One pass serves all repetitions. Those with the same symbol are linked in a list. */
static void find_anchors(const CallSequence *sequence, Repetition repetitions[], size_t count)
{
    uint32_t *firsts = memory_new_indexes(sequence->symbols.count), nexts[MOST_ANCHORS];
    for (size_t i = 0; i < count; i++) {
        nexts[i] = firsts[repetitions[i].anchor.symbol];
        firsts[repetitions[i].anchor.symbol] = i;
        array_reserve(&repetitions[i].anchors, repetitions[i].anchor.count);
    }
    uint32_t previous = NONE, launch = NONE;
    for (size_t at = 0; at < sequence->calls.count; previous = sequence_symbol(sequence, at++)) {
        uint32_t symbol = sequence_symbol(sequence, at);
        for (uint32_t i = firsts[symbol]; i != NONE && symbol != previous; i = nexts[i])
            if (repetitions[i].anchor.after == NONE || repetitions[i].anchor.after == launch)
                *array_push(&repetitions[i].anchors) = at;
        launch = sequence_call_is(sequence, at, SYMBOL_WORKS) ? symbol : launch;
    }
    free(firsts);
}

static uint32_t run_length(const CallSequence *sequence, size_t start)
{
    size_t end = start + 1;
    while (end < sequence->calls.count && sequence_symbol(sequence, end) == sequence_symbol(sequence, start))
        end++;
    return end - start;
}

/* In A s A  A s A  A s A, each iteration ends with the launch that the next begins with. The first and the
 * last run of A show where the others divide. */
static void divide_runs(const CallSequence *sequence, Repetition *repetition)
{
    uint32_t *anchors = repetition->anchors.items;
    size_t count = repetition->anchors.count;
    uint32_t first = run_length(sequence, anchors[0]), last = run_length(sequence, anchors[count - 1]);
    for (size_t i = 1; i + 1 < count; i++)
        if (run_length(sequence, anchors[i]) != first + last)
            return;
    repetition->anchors.count -= count > 2;
    for (size_t i = 1; i + 1 < count; i++)
        anchors[i] += last;
}

static int by_length(const void *left, const void *right)
{
    const Turn *a = left, *b = right;
    int64_t difference = (int64_t)(a->end - a->start) - (b->end - b->start);
    return difference ? (difference > 0 ? 1 : -1) : (a->start > b->start) - (a->start < b->start);
}

/* Takes one turn from each of equal stretches. Its place in the stretch varies, or the sample could meet an
 * extra of every tenth iteration each time. */
static void sample_turns(Repetition *repetition)
{
    size_t all = repetition->anchors.count - 1, count = value_min(all, SAMPLED_TURNS);
    for (size_t i = 0; i < count; i++) {
        size_t first = all * i / count, stretch = value_max(all * (i + 1) / count - first, 1);
        const uint32_t *anchor =
            &repetition->anchors.items[first + ((uint32_t)i * 0x9e3779b1U >> 16) % stretch];
        repetition->turns[i] = (Turn){anchor[0], anchor[1]};
    }
    repetition->turn_count = count;
    qsort(repetition->turns, count, sizeof(Turn), by_length);
    repetition->typical = repetition->turns[(count - 1) / 2];
}

/* How a symbol occurs in the sampled turns. */
typedef struct {
    uint32_t turns, last_end, calls;
    double kernel_ns;
} Presence;

static void find_body(const CallSequence *sequence, Repetition *repetition)
{
    Presence *presences = memory_zeroed(sequence->symbols.count, sizeof *presences);
    size_t count = repetition->turn_count;
    for (const Turn *turn = repetition->turns; turn < repetition->turns + count; turn++) {
        for (size_t i = turn->start; i < turn->end; i++) {
            Presence *presence = &presences[sequence_symbol(sequence, i)];
            presence->turns += presence->last_end != turn->end;
            presence->last_end = turn->end;
            presence->calls++;
            presence->kernel_ns += sequence->calls.items[i].kernel_ns;
        }
    }
    repetition->in_body = memory_zeroed(sequence->symbols.count, sizeof *repetition->in_body);
    repetition->is_landmark = memory_zeroed(sequence->symbols.count, sizeof *repetition->is_landmark);
    for (size_t symbol = 0; symbol < sequence->symbols.count; symbol++) {
        unsigned traits = sequence->symbols.items[symbol].traits;
        if ((size_t)presences[symbol].turns * 4 < count * 3)
            continue;
        repetition->in_body[symbol] = true;
        repetition->is_landmark[symbol] =
            traits & SYMBOL_WORKS &&
            (presences[symbol].calls - presences[symbol].turns) * 8 <= presences[symbol].turns;
        repetition->traits |= traits;
        repetition->kinds_of_launch += (traits & SYMBOL_WORKS) != 0;
        repetition->launches += traits & SYMBOL_WORKS ? (double)presences[symbol].calls / count : 0;
        repetition->kernel_ns += presences[symbol].kernel_ns / count;
    }
    /* A library picks another kernel for each layer's shapes. */
    for (size_t i = repetition->typical.start; i < repetition->typical.end; i++)
        repetition->traits |= sequence->symbols.items[sequence_symbol(sequence, i)].traits &
                              (SYMBOL_MULTIPLIES | SYMBOL_NORMALIZES);
    free(presences);
}

unsigned repetition_kinds_in(const CallSequence *sequence, const Repetition *repetition, Turn calls,
                             uint32_t seen[])
{
    unsigned kinds = 0;
    for (size_t i = calls.start; i < calls.end; i++) {
        uint32_t symbol = sequence_symbol(sequence, i);
        kinds += seen[symbol] != calls.start && repetition->in_body[symbol] &&
                 sequence_call_is(sequence, i, SYMBOL_WORKS);
        seen[symbol] = calls.start;
    }
    return kinds;
}

/* A short turn has room for an extra that is longer than itself. */
static bool has_usual_length(const Repetition *repetition, Turn turn)
{
    size_t length = turn.end - turn.start, typical = repetition->typical.end - repetition->typical.start;
    return length * 2 + 8 >= typical && length <= typical * 2 + 8;
}

/* The anchor of a pair always has the same launch before it, so only its start tells anything. */
static bool is_like_typical(const CallSequence *sequence, const Repetition *repetition, Turn turn)
{
    Turn typical = repetition->typical;
    size_t next = value_min(turn.start + run_length(sequence, turn.start), turn.end);
    size_t expected = value_min(typical.start + run_length(sequence, typical.start), typical.end);
    return sequence_symbol(sequence, next) == sequence_symbol(sequence, expected) ||
           (repetition->anchor.after == NONE &&
            sequence_symbol(sequence, turn.end - 1) == sequence_symbol(sequence, typical.end - 1));
}

bool repetition_is_even(const CallSequence *sequence, const Repetition *repetition)
{
    size_t usual = 0, alike = 0;
    for (size_t i = 0; i < repetition->turn_count; i++) {
        usual += has_usual_length(repetition, repetition->turns[i]);
        alike += is_like_typical(sequence, repetition, repetition->turns[i]);
    }
    return usual >= LEAST_REGULAR_SHARE * repetition->turn_count && alike * 2 > repetition->turn_count;
}

static void find_turns(const CallSequence *sequence, Repetition repetitions[], size_t count)
{
    find_anchors(sequence, repetitions, count);
    for (size_t i = 0; i < count; i++) {
        divide_runs(sequence, &repetitions[i]);
        sample_turns(&repetitions[i]);
    }
}

Repetitions repetitions_find(const CallSequence *sequence)
{
    Anchors anchors = choose_anchors(sequence);
    Repetitions repetitions = {0};
    ARRAY_FOR_EACH (anchor, &anchors)
        *array_push(&repetitions) = (Repetition){.anchor = *anchor};
    array_free(&anchors);
    if (repetitions.count > 0)
        find_turns(sequence, repetitions.items, repetitions.count);
    return repetitions;
}

Repetition repetition_at(const CallSequence *sequence, Anchor anchor)
{
    Repetition repetition = {.anchor = anchor};
    find_turns(sequence, &repetition, 1);
    return repetition;
}

void repetition_measure(const CallSequence *sequence, Repetition *repetition)
{
    if (repetition->in_body)
        return;
    find_body(sequence, repetition);
    uint32_t *seen = memory_new_indexes(sequence->symbols.count);
    size_t regular = 0;
    for (const Turn *turn = repetition->turns; turn < repetition->turns + repetition->turn_count; turn++)
        regular +=
            has_usual_length(repetition, *turn) &&
            repetition_kinds_in(sequence, repetition, *turn, seen) * 4 >= repetition->kinds_of_launch * 3;
    repetition->regular_share = (double)regular / repetition->turn_count;
    free(seen);
}

void repetition_move_after_waits(const CallSequence *sequence, Repetition *repetition)
{
    size_t count = repetition->anchors.count, kept = 0;
    uint32_t *anchors = repetition->anchors.items, start = anchors[0];
    while (start > 0 && repetition->in_body[sequence_symbol(sequence, start - 1)])
        start--;
    for (size_t i = 0; i < count; i++) {
        uint32_t wait = anchors[i];
        if (start < wait)
            anchors[kept++] = start;
        start = wait + run_length(sequence, wait);
    }
    repetition->anchors.count = kept;
    if (start < sequence->calls.count)
        *array_push(&repetition->anchors) = start;
    if (repetition->anchors.count < 2)
        repetition->anchors.count = 0;
    else
        sample_turns(repetition);
}

void repetition_free(Repetition *repetition)
{
    array_free(&repetition->anchors);
    free(repetition->in_body);
    free(repetition->is_landmark);
    *repetition = (Repetition){0};
}

size_t repetition_anchor_from(const Repetition *repetition, uint32_t position)
{
    return PARTITION_POINT(at, 0, repetition->anchors.count, repetition->anchors.items[at] < position);
}
