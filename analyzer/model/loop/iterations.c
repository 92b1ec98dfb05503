#include "model/loop/iterations.h"

#include <stdlib.h>

typedef struct {
    const CallSequence *sequence;
    const Repetition *loop;
    ARRAY(uint32_t) pattern; /* the positions of the body's calls in a typical turn */
    size_t lead;             /* how many of them, at its end, begin the next iteration */
    uint32_t *seen;          /* for repetition_kinds_in() */
} Cutter;

static bool is_in_body(const Cutter *cutter, size_t position)
{
    return cutter->loop->in_body[sequence_symbol(cutter->sequence, position)];
}

static bool matches(const Cutter *cutter, size_t position, size_t index)
{
    return sequence_symbol(cutter->sequence, position) ==
           sequence_symbol(cutter->sequence, cutter->pattern.items[index]);
}

/* Some calls that repeat a part of the pattern, with any extras between them. */
typedef struct {
    size_t count;
    uint32_t edge; /* the position of the first, or the one after the last */
} Match;

/* Matches at most `most` calls before an anchor, from `floor` on, with the pattern's end. */
static Match match_before(const Cutter *cutter, uint32_t anchor, uint32_t floor, size_t most)
{
    Match match = {0, anchor};
    for (size_t at = anchor; match.count < most && at-- > floor;) {
        if (!is_in_body(cutter, at))
            continue;
        if (!matches(cutter, at, cutter->pattern.count - 1 - match.count))
            break;
        match = (Match){match.count + 1, at};
    }
    return match;
}

static Match match_from(const Cutter *cutter, uint32_t anchor, size_t most)
{
    Match match = {0, anchor};
    for (size_t at = anchor; match.count < most && at < cutter->sequence->calls.count; at++) {
        if (!is_in_body(cutter, at))
            continue;
        if (!matches(cutter, at, match.count))
            break;
        match = (Match){match.count + 1, at + 1};
    }
    return match;
}

/* A copy to the device may wait too, but it brings an iteration's input. */
static bool ends_work(const Cutter *cutter, size_t index)
{
    size_t count = cutter->pattern.count;
    uint32_t position = cutter->pattern.items[index % count];
    return sequence_call_is(cutter->sequence, position, SYMBOL_WAITS) &&
           !sequence_call_is(cutter->sequence, position, SYMBOL_UPLOADS) &&
           !sequence_call_is(cutter->sequence, cutter->pattern.items[(index + count - 1) % count],
                             SYMBOL_UPLOADS);
}

static bool follows_wait(const Cutter *cutter, size_t lead)
{
    size_t index = cutter->pattern.count - lead;
    return ends_work(cutter, index - 1) && !ends_work(cutter, index);
}

/* If the anchor is the first landmark, the lead has no other. */
static size_t longest_lead(const Cutter *cutter)
{
    const bool *is_landmark = cutter->loop->is_landmark;
    size_t count = cutter->pattern.count, lead = 0;
    while (lead < count - 1 &&
           !(is_landmark[cutter->loop->anchor.symbol] &&
             is_landmark[sequence_symbol(cutter->sequence, cutter->pattern.items[count - 1 - lead])]))
        lead++;
    return lead;
}

/* Returns NONE unless the body has just one wait that is no copy. */
static size_t lead_after_only_synchronization(const Cutter *cutter, size_t longest)
{
    size_t count = cutter->pattern.count, found = NONE, waits = 0;
    for (size_t lead = 0; lead < count; lead++) {
        if (!follows_wait(cutter, lead) ||
            sequence_call_is(cutter->sequence, cutter->pattern.items[count - lead - 1], SYMBOL_DOWNLOADS))
            continue;
        found = lead;
        waits++;
    }
    return waits == 1 && found <= longest ? found : NONE;
}

/* Validation after the loop repeats how an iteration begins, so the start decides where both ends allow it.
 */
static size_t choose_lead(const Cutter *cutter)
{
    const uint32_t *anchors = cutter->loop->anchors.items;
    size_t count = cutter->pattern.count, longest = longest_lead(cutter);
    size_t by_start = match_before(cutter, anchors[0], 0, longest).count;
    while (by_start > 0 && ends_work(cutter, count - by_start))
        by_start--;
    size_t by_end = count - match_from(cutter, anchors[cutter->loop->anchors.count - 1], count).count;
    by_end = value_min(by_end, longest);
    size_t chosen = by_start == by_end ? NONE : lead_after_only_synchronization(cutter, longest);
    if (chosen != NONE)
        return chosen;
    for (size_t lead = value_min(by_start, by_end); lead <= (size_t)value_max(by_start, by_end); lead++)
        if (follows_wait(cutter, lead) && (chosen == NONE || (by_start > by_end && lead == by_start)))
            chosen = lead;
    if (chosen != NONE)
        return chosen;
    for (size_t lead = 0; by_start < by_end && lead <= longest; lead++)
        if (follows_wait(cutter, lead))
            return lead;
    return value_min(by_start, by_end);
}

static uint32_t last_landmark(const Cutter *cutter)
{
    for (size_t i = cutter->pattern.count - cutter->lead; i-- > 0;)
        if (cutter->loop->is_landmark[sequence_symbol(cutter->sequence, cutter->pattern.items[i])])
            return sequence_symbol(cutter->sequence, cutter->pattern.items[i]);
    return cutter->loop->anchor.symbol;
}

/* Whether a call is outside the body, but of a kind that the loop has made before its last anchor. */
static bool is_extra(const Cutter *cutter, size_t position, uint32_t last_anchor)
{
    uint32_t first = cutter->sequence->symbols.items[sequence_symbol(cutter->sequence, position)].first;
    return !is_in_body(cutter, position) && first > cutter->loop->anchors.items[1] && first < last_anchor;
}

/* An inner loop that runs a varying number of times spoils the match. The iteration then goes on over the
 * body's calls, until something new comes after its last landmark. */
static uint32_t end_of_last(const Cutter *cutter, uint32_t anchor)
{
    const CallSequence *sequence = cutter->sequence;
    size_t wanted = cutter->pattern.count - cutter->lead;
    Match match = match_from(cutter, anchor, wanted);
    size_t limit = value_min(sequence->calls.count, anchor + 3 * cutter->pattern.count + 8);
    uint32_t end = match.edge, awaited = last_landmark(cutter);
    for (size_t at = anchor; match.count < wanted && at < limit; at++) {
        awaited = sequence_symbol(sequence, at) == awaited ? NONE : awaited;
        if (is_in_body(cutter, at))
            end = value_max(end, at + 1);
        else if (awaited == NONE && sequence->symbols.items[sequence_symbol(sequence, at)].first > anchor)
            break;
    }
    while (end < sequence->calls.count && is_extra(cutter, end, anchor))
        end++;
    return end;
}

/* A trial run of the body is followed by more set-up: allocations or uploads that the loop never makes. */
static bool ends_in_set_up(const Cutter *cutter, Turn calls)
{
    for (size_t at = calls.end; at-- > calls.start && !is_in_body(cutter, at);)
        if (sequence_call_is(cutter->sequence, at, SYMBOL_ALLOCATES | SYMBOL_UPLOADS) &&
            cutter->sequence->symbols.items[sequence_symbol(cutter->sequence, at)].last < calls.end)
            return true;
    return false;
}

/* A program that hangs or is killed stops in the middle of its last iteration. */
static bool is_cut_off(const Cutter *cutter, Turn calls)
{
    return calls.end == cutter->sequence->calls.count && sequence_is_cut_off(cutter->sequence);
}

static Turn iteration_at(const Cutter *cutter, size_t index, uint32_t start)
{
    const uint32_t *anchors = cutter->loop->anchors.items;
    if (index + 1 == cutter->loop->anchors.count)
        return (Turn){start, end_of_last(cutter, anchors[index])};
    return (Turn){start, match_before(cutter, anchors[index + 1], anchors[index] + 1, cutter->lead).edge};
}

/* In the middle of the loop, calls that lack much of the body are an extra of the iteration before. In a
 * small body, one lost record would be much, so half of it is enough. */
static Iterations cut(Cutter *cutter)
{
    Iterations iterations = {0};
    size_t whole = 0, last_anchor = 0;
    Turn calls = {.end = match_before(cutter, cutter->loop->anchors.items[0], 0, cutter->lead).edge};
    for (size_t i = 0; i < cutter->loop->anchors.count; i++) {
        calls = iteration_at(cutter, i, calls.end);
        unsigned kinds = repetition_kinds_in(cutter->sequence, cutter->loop, calls, cutter->seen);
        bool is_whole = kinds * 4 >= cutter->loop->kinds_of_launch * 3 || is_cut_off(cutter, calls);
        if (iterations.count == 0 ? !is_whole || ends_in_set_up(cutter, calls)
                                  : !is_whole && (kinds * 2 <= cutter->loop->kinds_of_launch ||
                                                  cutter->loop->kinds_of_launch > 4))
            continue;
        if (iterations.count > 0)
            iterations.items[iterations.count - 1].end = calls.start;
        *array_push(&iterations) = calls;
        whole = is_whole ? iterations.count : whole;
        last_anchor = is_whole ? i : last_anchor;
    }
    iterations.count = whole;
    if (whole > 0) {
        Turn *last = &iterations.items[whole - 1];
        last->end = value_min(last->end, end_of_last(cutter, cutter->loop->anchors.items[last_anchor]));
    }
    return iterations;
}

/* Returns NONE if the calls from there to the next anchor are not the pattern's end. */
static size_t lead_from(const Cutter *cutter, size_t start)
{
    size_t next = start == NONE ? NONE : repetition_anchor_from(cutter->loop, start);
    if (next >= cutter->loop->anchors.count)
        return NONE;
    Match match = match_before(cutter, cutter->loop->anchors.items[next], start, cutter->pattern.count - 1);
    return match.edge == start ? match.count : NONE;
}

Iterations iterations_of(const CallSequence *sequence, const Repetition *loop, size_t known_start)
{
    Cutter cutter = {sequence, loop, .seen = memory_new_indexes(sequence->symbols.count)};
    for (uint32_t at = loop->typical.start; at < loop->typical.end; at++)
        if (is_in_body(&cutter, at))
            *array_push(&cutter.pattern) = at;
    cutter.lead = lead_from(&cutter, known_start);
    cutter.lead = cutter.lead == NONE ? choose_lead(&cutter) : cutter.lead;
    Iterations iterations = cut(&cutter);
    array_free(&cutter.pattern);
    free(cutter.seen);
    return iterations;
}
