#include "compare/explain/explanation.h"

#include "compare/explain/causes.h"
#include "compare/explain/replaced_kernels.h"
#include "compare/explain/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A smaller fraction of the step is not worth a row. */
#define LEAST_SHARE_OF_STEP 0.0025

static const Column columns[CAUSE_COLUMN_COUNT] = {
    [CAUSE_TEXT] = {"cause", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CAUSE_REASON] = {"reason", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CAUSE_CHANGE] = {"change_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [CAUSE_BASELINE] = {"baseline_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [CAUSE_CANDIDATE] = {"candidate_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [CAUSE_PHASE] = {"phase", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [CAUSE_MODULE] = {"module", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [CAUSE_OPERATOR] = {"operator", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [CAUSE_CATEGORY] = {"category", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [CAUSE_SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [CAUSE_IS_DIFFUSE] = {"is_diffuse", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [CAUSE_DETAIL] = {"detail", CELL_TEXT, MERGE_FIRST, SHOW_BELOW},
};

/* The limit keeps a sum of rows within 64 bits, whatever a summary holds. */
static int64_t whole_ns(double time_ns)
{
    double most_ns = (double)TIME_LIMIT_NS / 32;
    return llround(fmax(fmin(time_ns, most_ns), -most_ns));
}

static void add_cause(Table *table, ComparedParts *parts, uint32_t cause, TimeUnit unit)
{
    CauseSubject subject = subject_of_cause(parts, cause);
    if (subject.largest) {
        char *name = cause_name(parts, &subject), *detail = cause_detail(parts, &subject, unit);
        const PartAddress *common = &subject.common;
        bool is_one_place = common->operator_name != NO_NAME || common->name != NO_NAME;
        table_merge_row(table, (Cell[CAUSE_COLUMN_COUNT]){
                                   [CAUSE_TEXT].text = name,
                                   [CAUSE_REASON].text = cause_reason(&subject),
                                   [CAUSE_CHANGE].integer = whole_ns(subject.change_ns),
                                   [CAUSE_BASELINE].integer = whole_ns(subject.own_ns[BASELINE]),
                                   [CAUSE_CANDIDATE].integer = whole_ns(subject.own_ns[CANDIDATE]),
                                   [CAUSE_PHASE].text = parts_text(parts, common->phase),
                                   [CAUSE_MODULE].text = parts_text(parts, common->scope),
                                   [CAUSE_OPERATOR].text = parts_text(parts, common->operator_name),
                                   [CAUSE_CATEGORY].text = common->category == CATEGORY_OTHER
                                                               ? NULL
                                                               : work_category_names[common->category],
                                   [CAUSE_SOURCE].text = is_one_place ? subject.largest->source : NULL,
                                   [CAUSE_IS_DIFFUSE].integer = subject.is_diffuse,
                                   [CAUSE_DETAIL].text = detail,
                               });
        free(detail);
        free(name);
    }
    array_free(&subject.contributors);
}

static Cell *add_unplaced(Table *table, const char *name, const char *reason, int64_t change_ns)
{
    Cell *row = table_row(table, table_find_or_add(table, (Cell[]){{.text = name}, {.text = reason}}));
    row[CAUSE_CHANGE].integer = change_ns;
    row[CAUSE_BASELINE].integer = row[CAUSE_CANDIDATE].integer = UNKNOWN;
    return row;
}

static void add_overlap(Table *table, const ComparedParts *parts)
{
    Cell *row =
        add_unplaced(table, "GPU work on several streams",
                     parts->overlap_ns > 0 ? "less overlap" : "more overlap", whole_ns(parts->overlap_ns));
    char *detail = overlap_detail(parts);
    row[CAUSE_DETAIL].text = table_text(table, detail);
    free(detail);
}

typedef struct {
    const Table *table;
    int direction;
} CauseOrder;

/* A diffuse cause gives the reader nothing to act on, so it comes after a definite one of a third its size.
 */
static int64_t weight_of(const Cell row[])
{
    return row[CAUSE_CHANGE].integer / (row[CAUSE_IS_DIFFUSE].integer > 0 ? 3 : 1);
}

/* The causes that go the step's way come first, and each half has its largest first. */
static int by_direction_and_size(const void *left, const void *right, void *context)
{
    const CauseOrder *order = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    int64_t a = order->direction * weight_of(table_row(order->table, first));
    int64_t b = order->direction * weight_of(table_row(order->table, second));
    if ((a > 0) != (b > 0))
        return a > 0 ? -1 : 1;
    return llabs(a) != llabs(b) ? (llabs(a) < llabs(b) ? 1 : -1) : (first > second) - (first < second);
}

/* Returns the sum of the rows that it keeps. */
static int64_t sort_and_drop_small(Table *table, int64_t step_change_ns)
{
    int64_t largest_ns = 0, sum_ns = 0;
    for (size_t row = 0; row < table->row_count; row++)
        largest_ns = value_max(largest_ns, llabs(table_row(table, row)[CAUSE_CHANGE].integer));
    uint32_t *rows = memory_new(table->row_count, sizeof *rows);
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        if (llabs(table_row(table, row)[CAUSE_CHANGE].integer) <= largest_ns / 20)
            continue;
        rows[count++] = row;
        sum_ns += table_row(table, row)[CAUSE_CHANGE].integer;
    }
    qsort_r(rows, count, sizeof *rows, by_direction_and_size,
            &(CauseOrder){table, step_change_ns < 0 ? -1 : 1});
    table_arrange(table, rows, count);
    free(rows);
    return sum_ns;
}

static double least_cause_ns(const Change *step)
{
    return fmax(fmax(step->floor, 1),
                LEAST_SHARE_OF_STEP * fmax(step->means[BASELINE], step->means[CANDIDATE]));
}

static void add_causes(Table *table, ComparedParts *parts, const Change *step, TimeUnit unit)
{
    double least_ns = least_cause_ns(step);
    uint32_t count = causes_find(parts, least_ns);
    for (uint32_t cause = 0; cause < count; cause++)
        add_cause(table, parts, cause, unit);
    if (fabs(parts->overlap_ns) >= least_ns)
        add_overlap(table, parts);
    if (fabs(parts->idle_ns) >= least_ns)
        add_unplaced(table, "time with no GPU work", parts->idle_ns > 0 ? "more waiting" : "less waiting",
                     whole_ns(parts->idle_ns));
}

static void add_part_of_mix(Table *table, StepKind kind, int part, const double times_ns[SIDE_COUNT])
{
    bool is_slower = times_ns[CANDIDATE] > times_ns[BASELINE];
    const char *reason = part == MIX_HOST ? (is_slower ? "host slower" : "host faster")
                                          : (is_slower ? "slower on the GPU" : "faster on the GPU");
    char *name = memory_format("%s in %s steps",
                               part == MIX_HOST ? "time with no GPU work" : work_category_words[part],
                               step_kind_names[kind]);
    Cell *row = add_unplaced(table, name, reason, whole_ns(times_ns[CANDIDATE] - times_ns[BASELINE]));
    row[CAUSE_BASELINE].integer = whole_ns(times_ns[BASELINE]);
    row[CAUSE_CANDIDATE].integer = whole_ns(times_ns[CANDIDATE]);
    if (part != MIX_HOST && part != CATEGORY_OTHER)
        row[CAUSE_CATEGORY].text = table_text(table, work_category_names[part]);
    free(name);
}

/* The parts of a mean step would show only that the requests differ. */
static void add_causes_of_mix(Table *table, const RequestMix *mix, const Change *step)
{
    for (StepKind kind = 0; kind < STEP_KIND_COUNT; kind++)
        for (int part = 0; part < MIX_PART_COUNT; part++) {
            const double *times_ns = mix->parts_ns[kind][part];
            if (fabs(times_ns[CANDIDATE] - times_ns[BASELINE]) >= least_cause_ns(step))
                add_part_of_mix(table, kind, part, times_ns);
        }
}

static void sort_and_add_rest(Table *table, const Change *step)
{
    int64_t change_ns = whole_ns(step->means[CANDIDATE]) - whole_ns(step->means[BASELINE]);
    int64_t rest_ns = change_ns - sort_and_drop_small(table, change_ns);
    if (rest_ns != 0)
        add_unplaced(table, table->row_count > 0 ? "everything else" : "many small changes", NULL, rest_ns);
}

static const char *title_of(Comparison *comparison, Table *table, const Change *step)
{
    char before[AMOUNT_BYTES], after[AMOUNT_BYTES], change[AMOUNT_BYTES + 1], title[4 * AMOUNT_BYTES + 64];
    double rise_ns = round(step->means[CANDIDATE]) - round(step->means[BASELINE]);
    snprintf(title, sizeof title, "%s: %s -> %s (%s, %+.1f%%)",
             comparison->compares_whole_runs ? "Run time" : "Step time",
             amount_of_kind(before, CELL_TIME, step->means[BASELINE], comparison->unit),
             amount_of_kind(after, CELL_TIME, step->means[CANDIDATE], comparison->unit),
             signed_time_text(change, rise_ns, comparison->unit),
             100 * rise_ns / fmax(step->means[BASELINE], 1));
    return table_text(table, title);
}

static int64_t rank_followed(const ComparedRun *run)
{
    return run->breakdown->row_count > 0 ? table_row(run->breakdown, 0)[BREAKDOWN_RANK].integer : UNKNOWN;
}

/* Returns UNKNOWN if the side's runs follow different ranks. */
static int64_t rank_of_side(const Comparison *comparison, Side side)
{
    int64_t rank = rank_followed(comparison->runs[side].items);
    ARRAY_FOR_EACH (run, &comparison->runs[side])
        if (rank_followed(run) != rank)
            return UNKNOWN;
    return rank;
}

static void note_rank(Comparison *comparison)
{
    if (comparison->runs[CANDIDATE].items[0].run->row_count < 2)
        return;
    int64_t before = rank_of_side(comparison, BASELINE), after = rank_of_side(comparison, CANDIDATE);
    char *which = NULL;
    if (after != UNKNOWN && before != UNKNOWN && before != after)
        which = memory_format(
            " In the candidate, that is rank %" PRId64 "; in the baseline, rank %" PRId64 ".", after, before);
    else if (after != UNKNOWN)
        which = memory_format(" In the candidate, that is rank %" PRId64 ".", after);
    comparison_note(comparison,
                    "The explanation follows the rank of each run that waits least for the others.%s",
                    which ? which : "");
    free(which);
}

void explanation_make(Comparison *comparison, AlignedMetrics *aligned, const RequestMix *mix,
                      const Change *step)
{
    Table *table = comparison->explanation = table_new("explanation", columns, CAUSE_COLUMN_COUNT);
    table->title = step ? title_of(comparison, table, step) : "Explanation";
    table->signed_columns = 1U << CAUSE_CHANGE;
    table->prose_columns = 1U << CAUSE_TEXT | 1U << CAUSE_REASON | 1U << CAUSE_DETAIL;
    comparison->baseline_step_ns = step ? round(step->means[BASELINE]) : NAN;
    ComparedParts parts = {0};
    if (step && mix->differs) {
        add_causes_of_mix(table, mix, step);
    } else if (step) {
        if (parts_from_breakdowns(&parts, comparison))
            note_rank(comparison);
        else
            parts_from_measures(&parts, comparison, aligned, step);
        parts_follow_renamed_scopes(&parts);
        parts_follow_renamed_code(&parts);
        parts_find_shares(&parts);
        parts_find_reasons(&parts);
        add_causes(table, &parts, step, comparison->unit);
    }
    if (step)
        sort_and_add_rest(table, step);
    comparison->replaced_kernels = replaced_kernels_of(&parts);
    parts_free(&parts);
}
