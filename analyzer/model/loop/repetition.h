/* The repetitions in a sequence of calls, each of which may be the main loop.
 *
 * A repetition is known by its anchor: a launch that occurs once in each iteration. The calls from one anchor
 * to the next are a turn, which is an iteration but may begin in its middle. The body is the symbols that are
 * in three of four turns. So neither an occasional extra nor a lost record changes it. With s for a wait:
 *
 *     init  A B s  A B s  A B norm s  A B s  A B s  save
 *           |------|------|-----------|------|              four turns of the anchor A; the body is A, B, s
 *
 * Only a sample of the turns is measured, so a repetition costs little more than the search for its anchors.
 */
#pragma once

#include "model/loop/sequence.h"

/* A launch that directly follows the same launch is no anchor. Some loops have no launch that occurs only
 * once in an iteration, such as A A B B. So an anchor may also name the launch before it. */
typedef struct {
    uint32_t symbol, after; /* `after` is NONE for any launch */
    uint32_t count;
} Anchor;

/* Where a loop over streams or stages is all that an iteration does, only the wait after it occurs once. */
static inline bool anchor_is_wait(const CallSequence *sequence, Anchor anchor)
{
    return !(sequence->symbols.items[anchor.symbol].traits & SYMBOL_WORKS);
}

enum {
    SAMPLED_TURNS = 48
};

#define LEAST_REGULAR_SHARE 0.7

typedef struct {
    uint32_t start, end;
} Turn;

typedef struct {
    Anchor anchor;
    ARRAY(uint32_t) anchors; /* their positions */
    Turn turns[SAMPLED_TURNS];
    size_t turn_count;
    Turn typical;      /* a turn of median length */
    bool *in_body;     /* for each symbol */
    bool *is_landmark; /* for each symbol: it is a launch of the body, which hardly any turn has twice */
    unsigned traits;   /* of the body, and the kinds of a network's work that the typical turn has */
    unsigned kinds_of_launch;   /* how many of the body's symbols work */
    double launches, kernel_ns; /* of the body, in a mean turn */
    double regular_share;       /* of the turns, those with most of the body's launches and a usual length */
} Repetition;

typedef ARRAY(Repetition) Repetitions;

/* Lists the repetitions that are worth measuring, one for each number of anchors, with the fewest first. Each
 * has only its anchors and its turns. */
Repetitions repetitions_find(const CallSequence *sequence);
Repetition repetition_at(const CallSequence *sequence, Anchor anchor);

/* Fills in the rest, unless that has been done. */
void repetition_measure(const CallSequence *sequence, Repetition *repetition);

/* Replaces anchors that are waits with the calls after them, and adds the start of the first iteration. */
void repetition_move_after_waits(const CallSequence *sequence, Repetition *repetition);

/* Whether most of its turns are about equally long, and over half of them begin or end with the same calls.
 * It needs no measuring. */
bool repetition_is_even(const CallSequence *sequence, const Repetition *repetition);
void repetition_free(Repetition *repetition);

/* Returns the index of the first anchor at or after a position. */
size_t repetition_anchor_from(const Repetition *repetition, uint32_t position);

/* Counts the kinds of the body's launches among some calls. `seen` has an entry for each symbol, which is
 * NONE at first. No two calls with the same `seen` may have the same start. */
unsigned repetition_kinds_in(const CallSequence *sequence, const Repetition *repetition, Turn calls,
                             uint32_t seen[]);
