/* What is wrong with the run, what shows it, what to do, and the most that this would save. Ranks keep one
 * another's pace, so a fault is reported once, for the rank where it costs the most. */
#include "analysis/findings/kinds.h"
#include "analysis/findings/wording.h"
#include "analysis/rank_analysis.h"
#include "analysis/ranks/absences.h"
#include "analysis/ranks/matching.h"
#include "analysis/tally.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KIND,
    RANK,
    NUMBER,
    SAVING,
    SHARE,
    STEP_SAVING,
    EVIDENCE,
    ADVICE,
    URGENT,
    PLACE
};

enum {
    MOST_OF_A_KIND = 3,
    TIMES_THE_USUAL_DELAY = 3,
    LEAST_REASON_DIVISOR = 5
};

static const Column columns[] = {
    [KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_IN_DATA},
    [NUMBER] = {"number", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [SAVING] = {"saving_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [STEP_SAVING] = {"saving_per_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [EVIDENCE] = {"evidence", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [ADVICE] = {"advice", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [URGENT] = {"urgent", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
    [PLACE] = {"place", CELL_ID, MERGE_DERIVED, SHOW_NEVER},
};

#define FINDING_NAME(constant, name, advice) name,
#define FINDING_ADVICE(constant, name, advice) advice,
const char *const finding_names[FINDING_KIND_COUNT] = {FINDING_KINDS(FINDING_NAME)};
static const char *const advices[FINDING_KIND_COUNT] = {FINDING_KINDS(FINDING_ADVICE)};

typedef struct {
    FindingKind kind;
    int64_t rank, saving_ns, window_ns, steps;
} Finding;

/* The rank that a kind costs the most, and how many it costs anything. */
typedef struct {
    Finding finding;
    const char *evidence;
    int64_t ranks;
} Worst;

/* Frees the evidence. */
static void add_finding(Table *table, Finding finding, char *evidence)
{
    Cell keys[] = {
        {.text = finding_names[finding.kind]}, {.integer = finding.rank}, {.integer = table->row_count}};
    size_t index = table_find_or_add(table, keys);
    Cell *row = table_row(table, index);
    row[SAVING].integer = finding.saving_ns;
    row[SHARE] = share_of(row[SAVING], finding.window_ns);
    row[STEP_SAVING] = cell_average(row[SAVING], finding.steps);
    row[EVIDENCE].text = table_text(table, evidence);
    row[ADVICE].text = table_text(table, advices[finding.kind]);
    row[URGENT].integer = finding.saving_ns == UNKNOWN;
    row[PLACE].integer = finding.kind;
    free(evidence);
}

static FindingKind kind_named(const char *name)
{
    FindingKind kind = 0;
    while (kind < FINDING_KIND_COUNT && !(name && strcmp(name, finding_names[kind]) == 0))
        kind++;
    return kind;
}

static bool is_worse(const Finding *finding, const char *evidence, const Worst *worst)
{
    if (finding->saving_ns != worst->finding.saving_ns)
        return finding->saving_ns > worst->finding.saving_ns;
    return finding->rank != worst->finding.rank ? finding->rank < worst->finding.rank
                                                : strcmp(evidence, worst->evidence) < 0;
}

static bool grows_with_waiting(FindingKind kind)
{
    return kind == FINDING_EXPOSED_COMMUNICATION || kind == FINDING_TINY_COLLECTIVES ||
           kind == FINDING_SYNCHRONIZATION;
}

static void find_worst(MergedTables *merged, Worst worsts[])
{
    for (size_t i = 0; i < merged_rows(merged, VIEW_candidates); i++) {
        const Cell *row = table_row(merged->of[VIEW_candidates], i);
        Finding finding = {kind_named(row[SUSPECT_KIND].text), row[SUSPECT_RANK].integer,
                           row[SUSPECT_SAVING].integer, row[SUSPECT_WINDOW].integer,
                           row[SUSPECT_STEPS].integer};
        const char *evidence = row[SUSPECT_EVIDENCE].text;
        if (finding.kind == FINDING_KIND_COUNT || !evidence)
            continue;
        /* Waiting for a late rank is that rank's finding. */
        const RankTimes *times = matching_rank(merged_matching(merged), finding.rank);
        if (grows_with_waiting(finding.kind) && times && finding.saving_ns >= 0) {
            int64_t own_ns = finding.saving_ns - value_min(times->wait_ns, finding.saving_ns);
            if (own_ns < finding.window_ns / LEAST_SAVING_DIVISOR)
                continue;
            finding.saving_ns = finding.kind == FINDING_EXPOSED_COMMUNICATION ? own_ns : finding.saving_ns;
        }
        Worst *worst = &worsts[finding.kind];
        if (worst->ranks++ == 0 || is_worse(&finding, evidence, worst))
            *worst = (Worst){finding, evidence, worst->ranks};
    }
}

static int compare_delays(const void *left, const void *right)
{
    const RankTimes *a = left, *b = right;
    if (a->delay_ns != b->delay_ns)
        return a->delay_ns < b->delay_ns ? 1 : -1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* How long after the median rank its trace begins, by the aligned clocks; 0 if that is not known. */
static int64_t head_start_lost_ns(const Matching *matching, const RankTimes *late)
{
    if (late->start_ns == UNKNOWN || late->clock_offset_ns == UNKNOWN)
        return 0;
    Samples *samples = NULL;
    ARRAY_FOR_EACH (rank, &matching->ranks)
        if (rank != late && rank->start_ns != UNKNOWN && rank->clock_offset_ns != UNKNOWN)
            samples_add(&samples, rank->start_ns - rank->clock_offset_ns, 1);
    int64_t lost_ns = samples ? late->start_ns - late->clock_offset_ns - samples_median(samples) : 0;
    free(samples);
    return lost_ns;
}

static Phrase reason_for_delay(const Matching *matching, const RankTimes *late)
{
    int64_t lost_ns = head_start_lost_ns(matching, late);
    if (lost_ns > late->doing_ns && lost_ns > late->delay_ns / 2)
        return phrase(" It is already %s behind when its %s begins.", phrase_time(lost_ns).text,
                      late->steps > 0 ? "first step" : "trace");
    if (!late->doing || late->doing_ns < late->delay_ns / LEAST_REASON_DIVISOR)
        return (Phrase){0};
    return phrase(" It spends %s more than they do in %s.", phrase_time(late->doing_ns).text,
                  phrase_name(late->doing).text);
}

static void add_straggler(Table *table, const Matching *matching, const RankTimes *late, const Worst worsts[])
{
    Finding finding = {FINDING_STRAGGLER, late->rank, value_min(late->delay_ns, late->window_ns),
                       late->window_ns, late->steps};
    /* A fault that few ranks share with it is what makes it late, and mending the rank mends that. */
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (worsts[kind].ranks > 0 && worsts[kind].finding.rank == late->rank &&
            (size_t)worsts[kind].ranks * 2 <= matching->ranks.count)
            finding.saving_ns = value_max(finding.saving_ns, worsts[kind].finding.saving_ns);
    add_finding(table, finding,
                memory_format("Rank %" PRId64 " comes last to %s of %s, %s after the other ranks in all.%s",
                              late->rank, phrase_count(late->late_calls).text,
                              phrase_counted(late->calls, "collective").text,
                              phrase_time(late->delay_ns).text, reason_for_delay(matching, late).text));
}

/* Ranks that take turns at being late are noise. */
static void add_stragglers(Table *table, const Matching *matching, const Worst worsts[])
{
    size_t count = matching->ranks.count;
    if (count < 2)
        return;
    RankTimes *ranks = memory_new(count, sizeof *ranks);
    memcpy(ranks, matching->ranks.items, count * sizeof *ranks);
    qsort(ranks, count, sizeof *ranks, compare_delays);
    for (size_t i = 0; i < count / 2 && i < MOST_OF_A_KIND; i++)
        if (ranks[i].window_ns > 0 && ranks[i].delay_ns > ranks[i].window_ns / LEAST_SAVING_DIVISOR &&
            ranks[i].delay_ns / TIMES_THE_USUAL_DELAY >= ranks[count / 2].delay_ns &&
            ranks[i].delay_ns >= ranks[0].delay_ns / TIMES_THE_USUAL_DELAY)
            add_straggler(table, matching, &ranks[i], worsts);
    free(ranks);
}

static void add_absences(Table *table, const Matching *matching)
{
    Absence hangs[MOST_OF_A_KIND];
    size_t count = absences_find_hangs(matching, hangs, COUNT_OF(hangs));
    for (size_t i = 0; i < count; i++)
        add_finding(table, (Finding){.kind = FINDING_HANG, .rank = hangs[i].rank, .saving_ns = UNKNOWN},
                    hangs[i].evidence);
    Absence missing = absences_find_missing(matching);
    if (missing.evidence)
        add_finding(table,
                    (Finding){.kind = FINDING_MISSING_RANK, .rank = missing.rank, .saving_ns = UNKNOWN},
                    missing.evidence);
}

static void conclude(Table *table, MergedTables *merged)
{
    const Matching *matching = merged_matching(merged);
    Worst worsts[FINDING_KIND_COUNT] = {0};
    find_worst(merged, worsts);
    add_absences(table, matching);
    add_stragglers(table, matching, worsts);
    for (const Worst *worst = worsts; worst < worsts + FINDING_KIND_COUNT; worst++) {
        if (worst->ranks == 0)
            continue;
        Phrase where = {0};
        if (matching->ranks.count > 1 && worst->ranks > 1)
            where = phrase("On %s, worst on rank %" PRId64 ": ", phrase_counted(worst->ranks, "rank").text,
                           worst->finding.rank);
        else if (matching->ranks.count > 1)
            where = phrase("On rank %" PRId64 ": ", worst->finding.rank);
        add_finding(table, worst->finding, memory_format("%s%s", where.text, worst->evidence));
    }
}

const View findings_view = {
    .title = "Findings (each saving is an upper bound)",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_PARAGRAPHS,
    .order = {"urgent", "saving_ns", "place"},
    .brief_rows = 4,
    .needs = NEEDS(candidates) | MATCHING_NEEDS,
    .conclude = conclude,
};
