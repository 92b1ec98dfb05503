/* What a kind of finding consists of. To add one, write kinds/NAME.c, which defines NAME_finding, and add a
 * row to findings.def. kinds/allocation.c is a short example, and kinds/missing_rank.c is one that compares
 * ranks.
 */
#pragma once

#include "analysis/findings/facts.h"
#include "analysis/findings/idle_ledger.h"
#include "analysis/view.h"

typedef enum {
#define FINDING(name) FINDING_##name,
#include "analysis/findings/findings.def"
#undef FINDING
    FINDING_KIND_COUNT
} FindingKind;

/* A finding about time is reported only if a fix could save one twentieth of the time. */
enum {
    LEAST_SAVING_DIVISOR = 20
};

/* Waiting for a late rank makes some costs grow, but it is the late rank that needs the fix. */
typedef enum {
    RANK_WAIT_UNRELATED,
    RANK_WAIT_MAY_EXPLAIN, /* the finding is dropped if little of its saving remains without that waiting */
    RANK_WAIT_SUBTRACTED,  /* it is dropped in the same case, and otherwise saves only what remains */
} RankWaitRule;

#define NUMBER(index) (1U << (index))

typedef struct JobContext JobContext;

typedef struct {
    /* A finding about one rank has these two. `test` returns whether the rank has the problem, and if so
     * fills the facts and the saving. `evidence` says what happens, where, and what it costs; the caller
     * frees the result. It gets its numbers into words with the functions of wording.h, which accept any
     * value. */
    bool (*test)(const FindingContext *context, FindingFacts *facts);
    char *(*evidence)(const FindingFacts *facts);

    /* A finding that needs no times has this in place of `test`. It runs even if no work reached the GPU. */
    bool (*test_model)(const Model *model, FindingFacts *facts);

    /* A finding about the GPU's own work has this in place of `test`; see kernel_fixes.h. */
    bool (*test_kernels)(const FindingContext *context, FindingFacts *facts);

    /* A finding that compares ranks has this instead. It runs after all ranks have been merged, and calls
     * job_add_finding() for each problem. */
    void (*test_job)(JobContext *job);

    /* The table that shows its evidence, and perhaps a second for a trace that has no rows in the first. */
    ViewId tables[2];

    /* What to change. `advice` suits any program. If the language is known, the advice for that language is
     * printed after it. Those two may be NULL. */
    const char *advice, *pytorch_advice, *cpp_advice;

    /* If they are set, these are the whole advice for a program that serves a model. The second takes
     * precedence for generate(). */
    const char *serving_advice, *generate_advice;

    /* If this is set and returns a text, that is the whole advice. */
    const char *(*advice_for)(const FindingFacts *facts);

    /* What the finding blames for the GPU's idle time. After the test, the saving is lowered to the idle time
     * that this culprit causes, plus the time of its own GPU work. The finding is dropped if too little
     * remains, unless it matters at any cost. */
    Culprit culprit;
    bool at_any_cost;

    /* If this is set, a saving that is too small to matter is not shown. This then says whether the finding
     * is listed first, or after those with a saving. */
    bool (*is_urgent)(const FindingFacts *facts);

    /* The window leaves out warm-up steps, and a saving is scaled up as if they had the same problem. Set
     * this if the problem belongs to particular steps, so that its saving is not scaled. */
    bool in_some_steps_only;
    RankWaitRule rank_wait;

    /* If this returns true, the rank probably waits for one that has the same finding, which is then
     * reported. */
    bool (*waits_for_others)(const FindingFacts *facts);

    /* Set this if the problem can make a single step slow, so that --keep-slow saves that step. It returns at
     * least the most that one step is delayed. */
    int64_t (*longest_delay_ns)(const FindingFacts *facts);

    /* The facts of a long trace's stretches are joined. Their numbers add up, except for those in this set of
     * NUMBER()s, which come from the stretch with the largest saving. join() may then correct the result,
     * from the facts of an earlier and a later part. */
    unsigned fixed_numbers;
    void (*join)(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later);
} FindingDefinition;

/* The names that the `kind` column shows and summaries store. */
extern const char *const finding_names[FINDING_KIND_COUNT];
extern const FindingDefinition *const finding_definitions[FINDING_KIND_COUNT];

/* The whole advice for the program's language. The caller frees the result. */
char *finding_advice(FindingKind kind, const FindingFacts *facts);

/* Returns the first of the finding's tables that has rows, or VIEW_COUNT. A table may be NULL. */
ViewId finding_evidence_table(const FindingDefinition *definition, Table *const tables[VIEW_COUNT]);
