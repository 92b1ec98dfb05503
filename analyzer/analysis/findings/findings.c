/* The `findings` view: what is wrong with the run, the evidence, what to change, and the most that a fix
 * could save. The ranks of a job wait for one another, so a problem that several ranks have is reported once,
 * for the rank where it costs the most. */
#include "analysis/findings/job.h"
#include "analysis/findings/rank_waits.h"
#include "analysis/findings/saved_steps.h"
#include "analysis/findings/wording.h"
#include "analysis/hangs/hang.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KIND,
    RANK,
    NUMBER, /* keeps two findings of one kind and rank apart */
    SAVING,
    SHARE,
    STEP_SAVING,
    DEVICE_SAVING,
    SOURCE,
    EVIDENCE,
    ADVICE,
    URGENT, /* the finding is listed first */
    WEIGHT, /* its saving; a finding without one comes just before those that save nothing */
    PLACE   /* its row in findings.def */
};

static const Column columns[] = {
    [KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_IN_DATA},
    [NUMBER] = {"number", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [SAVING] = {"saving_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [STEP_SAVING] = {"saving_per_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [DEVICE_SAVING] = {"device_saving_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [SOURCE] = {"source", CELL_TEXT, MERGE_DERIVED, SHOW_IN_DATA},
    [EVIDENCE] = {"evidence", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [ADVICE] = {"advice", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [URGENT] = {"urgent", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
    [WEIGHT] = {"weight", CELL_COUNT, MERGE_DERIVED, SHOW_NEVER},
    [PLACE] = {"place", CELL_ID, MERGE_DERIVED, SHOW_NEVER},
};

/* This frees `evidence`. */
static Cell *add_row(Table *table, const FindingCandidate *finding, char *evidence)
{
    Cell keys[] = {
        {.text = finding_names[finding->kind]}, {.integer = finding->rank}, {.integer = table->row_count}};
    size_t index = table_find_or_add(table, keys);
    Cell *row = table_row(table, index);
    char *advice = finding_advice(finding->kind, &finding->facts);
    const FindingDefinition *definition = finding_definitions[finding->kind];
    bool is_urgent =
        definition->is_urgent ? definition->is_urgent(&finding->facts) : finding->saving_ns == UNKNOWN;
    bool is_small = definition->is_urgent && finding->saving_ns <= finding->window_ns / LEAST_SAVING_DIVISOR;
    row[SAVING].integer = is_small ? UNKNOWN : finding->saving_ns;
    row[SHARE] = share_of(row[SAVING], finding->window_ns);
    row[STEP_SAVING] = cell_average(row[SAVING], finding->steps);
    row[DEVICE_SAVING].integer = finding->device_saving_ns;
    row[SOURCE].text = table_text(table, finding_source(&finding->facts));
    row[EVIDENCE].text = table_text(table, evidence);
    row[ADVICE].text = table_text(table, advice);
    row[URGENT].integer = is_urgent && row[SAVING].integer == UNKNOWN;
    row[WEIGHT].integer = row[SAVING].integer == UNKNOWN ? 1 : row[SAVING].integer;
    row[PLACE].integer = finding->kind;
    free(advice);
    free(evidence);
    return row;
}

static Cell *add_job_row(JobContext *job, int64_t rank, int64_t saving_ns, const char *source, char *evidence)
{
    FindingCandidate finding = {.kind = job->kind,
                                .rank = rank,
                                .saving_ns = saving_ns,
                                .device_saving_ns = UNKNOWN,
                                .facts = {.language = LANGUAGE_UNKNOWN, .places[0].source = source}};
    const RankTimes *times = matching_rank(job->matching, rank);
    if (times) {
        finding.window_ns = times->window_ns;
        finding.steps = times->steps;
        finding.facts.language = times->language;
    }
    return add_row(job->table, &finding, evidence);
}

void job_add_finding(JobContext *job, int64_t rank, int64_t saving_ns, const char *source, char *evidence)
{
    add_job_row(job, rank, saving_ns, source, evidence);
}

void job_add_failure(JobContext *job, JobFailure failure)
{
    Cell *row = add_job_row(job, failure.rank, UNKNOWN, failure.source, failure.evidence);
    row[URGENT].integer = failure.is_urgent;
    if (failure.advice)
        row[ADVICE].text = table_text(job->table, failure.advice);
}

/* A rank that waits for another loses about as much as that one, so its saving counts only half. */
static int64_t blame_of(const FindingCandidate *candidate)
{
    const FindingDefinition *definition = finding_definitions[candidate->kind];
    bool waits = definition->waits_for_others && definition->waits_for_others(&candidate->facts);
    return waits ? candidate->saving_ns / 2 : candidate->saving_ns;
}

/* Ties are broken so that the order of the input files does not matter. */
static bool is_worse(const FindingCandidate *a, const FindingCandidate *b)
{
    if (blame_of(a) != blame_of(b))
        return blame_of(a) > blame_of(b);
    if (a->saving_ns != b->saving_ns)
        return a->saving_ns > b->saving_ns;
    if (a->device_saving_ns != b->device_saving_ns)
        return a->device_saving_ns > b->device_saving_ns;
    if (a->rank != b->rank)
        return a->rank < b->rank;
    char *a_text = candidate_evidence(a), *b_text = candidate_evidence(b);
    int order = text_order(a_text, b_text);
    free(a_text);
    free(b_text);
    return order != 0 ? order < 0 : a->facts.language < b->facts.language;
}

static void find_worst_candidates(JobContext *job, const MergedTables *merged)
{
    IdMap counted = {0}; /* by kind and rank, since several files of one rank each have their candidates */
    for (size_t i = 0; i < merged_rows(merged, VIEW_candidates); i++) {
        FindingCandidate candidate;
        if (!candidate_read(table_row(merged->of[VIEW_candidates], i), &candidate))
            continue;
        count_overwritten_steps(&candidate, job->matching);
        if (!discount_rank_wait(&candidate, job->matching))
            continue;
        WorstCandidate *worst = &job->worst[candidate.kind];
        if (worst->rank_count == 0 || is_worse(&candidate, &worst->candidate))
            worst->candidate = candidate;
        uint32_t *row = id_map_at(&counted, candidate.kind, candidate.rank);
        worst->rank_count += *row == NONE;
        *row = i;
    }
    id_map_free(&counted);
}

static Phrase rank_prefix(const JobContext *job, const WorstCandidate *worst)
{
    if (job->matching->ranks.count < 2)
        return (Phrase){0};
    if (worst->rank_count == 1)
        return phrase("On rank %" PRId64 ": ", worst->candidate.rank);
    return phrase("On %s, worst on rank %" PRId64 ": ", phrase_counted(worst->rank_count, "rank").text,
                  worst->candidate.rank);
}

static void add_worst_candidate(const JobContext *job, const WorstCandidate *worst)
{
    char *evidence = candidate_evidence(&worst->candidate);
    Cell *row = add_row(job->table, &worst->candidate,
                        memory_format("%s%s%s%s", rank_prefix(job, worst).text, evidence,
                                      sentence_lost_slow_steps(&worst->candidate, job->matching).text,
                                      sentence_rank_wait(&worst->candidate, job->matching).text));
    if (row[SAVING].integer != UNKNOWN)
        row[WEIGHT].integer = saving_in_kept_steps_ns(&worst->candidate, job->matching);
    free(evidence);
}

static void conclude(Table *table, MergedTables *merged)
{
    JobContext job = {.merged = merged, .matching = merged_matching(merged), .table = table};
    find_worst_candidates(&job, merged);
    for (job.kind = 0; job.kind < FINDING_KIND_COUNT; job.kind++) {
        if (finding_definitions[job.kind]->test_job)
            finding_definitions[job.kind]->test_job(&job);
        if (job.worst[job.kind].rank_count > 0)
            add_worst_candidate(&job, &job.worst[job.kind]);
    }
}

const View findings_view = {
    .title = "Findings (each saving is an upper bound)",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_PARAGRAPHS,
    .order = {"urgent", "weight", "device_saving_ns", "place"},
    .brief_rows = 4,
    .needs = NEEDS(candidates) | NEEDS(failed_allocations) | HANG_NEEDS,
    .conclude = conclude,
};
