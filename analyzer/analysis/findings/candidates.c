#include "analysis/findings/candidates.h"

#include "analysis/findings/context.h"
#include "analysis/findings/joined_candidates.h"
#include "analysis/findings/kernel_findings.h"
#include "analysis/findings/wording.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "base/text.h"
#include "model/allocation_failures.h"
#include "table/joins.h"

#include <stdlib.h>

/* The columns of each WorkPlace. */
enum {
    PLACE_MODULE,
    PLACE_WHAT,
    PLACE_SHAPES,
    PLACE_SOURCE,
    PLACE_SAVING,
    PLACE_COLUMN_COUNT
};

enum {
    RANK,
    KIND,
    SENTENCE,
    LANGUAGE,
    ENGINE,
    NAME,
    TYPE,
    HOTSPOT_NAME,
    HOTSPOT_SOURCE,
    HOTSPOT_FUNCTION,
    HOTSPOT_INNER,
    HOTSPOT_TIME,
    HOTSPOT_TOTAL,
    ANALYZED_STEPS,
    ANALYZED_TIME,
    IDLE,
    BLAMED,
    ANALYZED_DEVICE_SAVING,
    FIRST_NUMBER,
    FIRST_PLACE = FIRST_NUMBER + MOST_FINDING_NUMBERS,
    SAVING = FIRST_PLACE + MOST_FINDING_PLACES * PLACE_COLUMN_COUNT,
    DEVICE_SAVING,
    WINDOW,
    STEPS,
    IS_PARTIAL
};

/* The evidence mentions the limit on a saving if it takes over a twentieth of the saving. */
enum {
    NOTABLE_LIMIT_DIVISOR = 20
};

enum {
    LEAST_STEPS_BEFORE_FAILURE = 3,
    MOST_PLACES_APART = 16
};

#define NUMBER_COLUMN(index) [FIRST_NUMBER + (index)] = {"number" #index, CELL_COUNT, MERGE_KEY, SHOW_ALWAYS}

#define PLACE_COLUMN(index, column, name, kind)                                                              \
    [FIRST_PLACE + (index)*PLACE_COLUMN_COUNT + (column)] = {"place" #index "_" name, kind, MERGE_KEY,       \
                                                             SHOW_ALWAYS}
#define PLACE_COLUMNS(index)                                                                                 \
    PLACE_COLUMN(index, PLACE_MODULE, "module", CELL_TEXT),                                                  \
        PLACE_COLUMN(index, PLACE_WHAT, "what", CELL_NAME),                                                  \
        PLACE_COLUMN(index, PLACE_SHAPES, "shapes", CELL_TEXT),                                              \
        PLACE_COLUMN(index, PLACE_SOURCE, "source", CELL_TEXT),                                              \
        PLACE_COLUMN(index, PLACE_SAVING, "saving_ns", CELL_TIME)

/* Every fact is a key, so that the facts of two traces with the same rank are never mixed. */
static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [SENTENCE] = {"evidence", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [LANGUAGE] = {"language", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENGINE] = {"engine", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [TYPE] = {"type", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [HOTSPOT_NAME] = {"hotspot", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [HOTSPOT_SOURCE] = {"source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [HOTSPOT_FUNCTION] = {"function", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [HOTSPOT_INNER] = {"inner_function", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [HOTSPOT_TIME] = {"hotspot_ns", CELL_TIME, MERGE_KEY, SHOW_ALWAYS},
    [HOTSPOT_TOTAL] = {"all_places_ns", CELL_TIME, MERGE_KEY, SHOW_ALWAYS},
    [ANALYZED_STEPS] = {"analyzed_steps", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    [ANALYZED_TIME] = {"analyzed_ns", CELL_TIME, MERGE_KEY, SHOW_ALWAYS},
    [IDLE] = {"idle_ns", CELL_TIME, MERGE_KEY, SHOW_ALWAYS},
    [BLAMED] = {"blamed_ns", CELL_TIME, MERGE_KEY, SHOW_ALWAYS},
    [ANALYZED_DEVICE_SAVING] = {"analyzed_device_saving_ns", CELL_TIME, MERGE_KEY, SHOW_ALWAYS},
    NUMBER_COLUMN(0),
    NUMBER_COLUMN(1),
    NUMBER_COLUMN(2),
    NUMBER_COLUMN(3),
    NUMBER_COLUMN(4),
    NUMBER_COLUMN(5),
    NUMBER_COLUMN(6),
    NUMBER_COLUMN(7),
    NUMBER_COLUMN(8),
    NUMBER_COLUMN(9),
    PLACE_COLUMNS(0),
    PLACE_COLUMNS(1),
    PLACE_COLUMNS(2),
    [SAVING] = {"saving_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [DEVICE_SAVING] = {"device_saving_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [WINDOW] = {"window_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [STEPS] = {"steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [IS_PARTIAL] = {"is_partial", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
};

_Static_assert(MOST_FINDING_NUMBERS == 10 && MOST_FINDING_PLACES == 3,
               "each number and each place has its columns");

static void write_place(Cell cells[], const WorkPlace *place)
{
    cells[PLACE_MODULE].text = place->module;
    cells[PLACE_WHAT].text = place->what;
    cells[PLACE_SHAPES].text = place->shapes;
    cells[PLACE_SOURCE].text = place->source;
    cells[PLACE_SAVING].integer = place->what ? place->saving_ns : UNKNOWN;
}

static WorkPlace read_place(const Cell cells[])
{
    return (WorkPlace){cells[PLACE_MODULE].text, cells[PLACE_WHAT].text, cells[PLACE_SHAPES].text,
                       cells[PLACE_SOURCE].text, cells[PLACE_SAVING].integer};
}

static void write_facts(Cell row[], const FindingFacts *facts)
{
    row[LANGUAGE].text = language_names[facts->language];
    row[ENGINE].text = engine_names[facts->engine];
    row[NAME].text = facts->name;
    row[TYPE].text = facts->type;
    row[HOTSPOT_NAME].text = facts->hotspot.name;
    row[HOTSPOT_SOURCE].text = facts->hotspot.source;
    row[HOTSPOT_FUNCTION].text = facts->hotspot.function;
    row[HOTSPOT_INNER].text = facts->hotspot.inner;
    row[HOTSPOT_TIME].integer = facts->hotspot.time_ns;
    row[HOTSPOT_TOTAL].integer = facts->hotspot.total_ns;
    row[ANALYZED_STEPS].integer = facts->steps;
    row[ANALYZED_TIME].integer = facts->window_ns;
    row[IDLE].integer = facts->idle_ns;
    row[BLAMED].integer = facts->blamed_ns;
    for (int i = 0; i < MOST_FINDING_NUMBERS; i++)
        row[FIRST_NUMBER + i].integer = facts->numbers[i];
    row[ANALYZED_DEVICE_SAVING].integer = facts->device_saving_ns;
    for (size_t i = 0; i < MOST_FINDING_PLACES; i++)
        write_place(&row[FIRST_PLACE + i * PLACE_COLUMN_COUNT], &facts->places[i]);
}

static FindingFacts read_facts(const Cell row[])
{
    FindingFacts facts = {.saving_ns = UNKNOWN,
                          .name = row[NAME].text,
                          .type = row[TYPE].text,
                          .hotspot = {row[HOTSPOT_NAME].text, row[HOTSPOT_SOURCE].text,
                                      row[HOTSPOT_TIME].integer, row[HOTSPOT_TOTAL].integer,
                                      row[HOTSPOT_FUNCTION].text, row[HOTSPOT_INNER].text},
                          .steps = row[ANALYZED_STEPS].integer,
                          .window_ns = row[ANALYZED_TIME].integer,
                          .idle_ns = row[IDLE].integer,
                          .blamed_ns = row[BLAMED].integer,
                          .language = cell_choice(row[LANGUAGE], language_names, LANGUAGE_UNKNOWN),
                          .engine = cell_choice(row[ENGINE], engine_names, ENGINE_COUNT) % ENGINE_COUNT};
    for (int i = 0; i < MOST_FINDING_NUMBERS; i++)
        facts.numbers[i] = row[FIRST_NUMBER + i].integer;
    facts.device_saving_ns = row[ANALYZED_DEVICE_SAVING].integer;
    for (size_t i = 0; i < MOST_FINDING_PLACES; i++)
        facts.places[i] = read_place(&row[FIRST_PLACE + i * PLACE_COLUMN_COUNT]);
    return facts;
}

bool candidate_read(const Cell row[], FindingCandidate *candidate)
{
    *candidate = (FindingCandidate){.kind = cell_choice(row[KIND], finding_names, FINDING_KIND_COUNT),
                                    .rank = row[RANK].integer,
                                    .saving_ns = row[SAVING].integer,
                                    .device_saving_ns = row[DEVICE_SAVING].integer,
                                    .window_ns = row[WINDOW].integer,
                                    .steps = row[STEPS].integer,
                                    .is_partial = row[IS_PARTIAL].integer > 0,
                                    .facts = read_facts(row),
                                    .sentence = row[SENTENCE].text};
    if (candidate->kind == FINDING_KIND_COUNT)
        return false;
    bool has_facts = row[LANGUAGE].text != NULL;
    return candidate->sentence || (has_facts && finding_definitions[candidate->kind]->evidence);
}

char *candidate_evidence(const FindingCandidate *candidate)
{
    const FindingFacts *facts = &candidate->facts;
    if (candidate->sentence)
        return memory_format("%s", candidate->sentence);
    char *text = finding_definitions[candidate->kind]->evidence(facts);
    if (candidate->is_partial && facts->steps > 0)
        text_append(&text, " ",
                    phrase("That holds for about %s of the run's %s.", phrase_count(facts->steps).text,
                           phrase_counted(candidate->steps, "step").text)
                        .text);
    else if (candidate->is_partial)
        text_append(&text, " ",
                    phrase("That holds for about %s of the run's %s.", phrase_time(facts->window_ns).text,
                           phrase_time(candidate->window_ns).text)
                        .text);
    return text;
}

/* The window leaves out the warm-up steps, but they have the same problems as the other steps. */
static int64_t scale_to_all_steps(const Window *window, int64_t time_ns)
{
    if (time_ns == UNKNOWN || window->analyzed_steps == 0)
        return time_ns;
    return value_add(time_ns,
                     time_ns / window->analyzed_steps * (window->selected_steps - window->analyzed_steps));
}

/* The ledger takes a pass over the host's events, so it is made only when a test has found something. */
typedef struct {
    const FindingContext *context;
    IdleLedger ledger;
    bool has_ledger;
} Judge;

static BlamedIdle blamed_on(Judge *judge, Culprit culprit)
{
    if (!judge->has_ledger)
        judge->ledger = idle_ledger_of(judge->context);
    judge->has_ledger = true;
    return judge->ledger.of[culprit];
}

/* Lowers the saving to what the culprit can account for. Returns the same limit for all selected steps. */
static int64_t limit_saving(Judge *judge, Culprit culprit, FindingFacts *facts)
{
    const FindingContext *context = judge->context;
    if (culprit == CULPRIT_NONE || context->graph->timed_count == 0)
        return INT64_MAX;
    BlamedIdle idle = blamed_on(judge, culprit);
    int64_t work_ns = culprit_work_ns(context, culprit), most_ns = value_add(idle.window_ns, work_ns);
    if (most_ns < facts->saving_ns - facts->saving_ns / NOTABLE_LIMIT_DIVISOR)
        facts->blamed_ns = idle.window_ns;
    facts->saving_ns = value_min(facts->saving_ns, most_ns);
    return value_add(idle.selected_ns, scale_to_all_steps(&context->window, work_ns));
}

static const char *name_of(FindingKind kind)
{
    return kind == FINDING_KIND_COUNT ? NULL : finding_names[kind];
}

/* A row without a kind stands for a stretch's whole window. */
static Cell *add_row(Tally *tally, const Window *window, FindingKind kind, const FindingFacts *facts,
                     int64_t limit_ns)
{
    Cell keys[SAVING] = {[RANK].integer = tally->model->trace->rank, [KIND].text = name_of(kind)};
    write_facts(keys, facts);
    Cell *row = tally_keyed(tally, NOWHERE, keys);
    int64_t saving_ns = value_min(facts->saving_ns, value_add(window_length(window), window->unloaded_ns));
    if (kind == FINDING_KIND_COUNT || !finding_definitions[kind]->in_some_steps_only)
        saving_ns = scale_to_all_steps(window, saving_ns);
    row[SAVING].integer = value_min(saving_ns, limit_ns);
    row[DEVICE_SAVING].integer = scale_to_all_steps(window, facts->device_saving_ns);
    row[WINDOW].integer = value_add(scale_to_all_steps(window, window_length(window)), window->unloaded_ns);
    row[STEPS].integer = window->selected_steps;
    return row;
}

/* Returns whether the rank has the problem. *limit_ns is as limit_saving() returns it. */
static bool passes_test(Judge *judge, const FindingContext *context, const FindingDefinition *definition,
                        FindingFacts *facts, int64_t *limit_ns)
{
    if (!definition->test(context, facts))
        return false;
    *limit_ns = limit_saving(judge, definition->culprit, facts);
    return definition->culprit == CULPRIT_NONE || definition->at_any_cost ||
           saving_is_significant(context, facts->saving_ns);
}

/* A saving that is too small for this stretch still counts for the run. Its row has no window, since it is no
 * finding by itself. */
static void add_minor_saving(Tally *tally, Judge *judge, FindingKind kind, FindingFacts facts)
{
    FindingContext lenient = *judge->context;
    lenient.takes_minor_savings = true;
    int64_t limit_ns;
    if (!passes_test(judge, &lenient, finding_definitions[kind], &facts, &limit_ns) || facts.saving_ns <= 0 ||
        saving_is_significant(judge->context, facts.saving_ns))
        return;
    add_row(tally, &lenient.window, kind, &facts, limit_ns)[WINDOW].integer = 0;
}

static void run_test(Tally *tally, Judge *judge, FindingKind kind, const FindingFacts *common)
{
    const FindingDefinition *definition = finding_definitions[kind];
    const Trace *trace = tally->model->trace;
    if (!definition->test || (trace_is_snapshot(trace) && kind != FINDING_memory_growth))
        return;
    FindingFacts facts = *common;
    int64_t limit_ns;
    if (passes_test(judge, judge->context, definition, &facts, &limit_ns))
        add_row(tally, &judge->context->window, kind, &facts, limit_ns);
    else if (trace->stretch.is_part && !definition->at_any_cost)
        add_minor_saving(tally, judge, kind, *common);
}

static void run_model_tests(Tally *tally, const FindingFacts *common)
{
    for (FindingKind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        FindingFacts facts = *common;
        if (finding_definitions[kind]->test_model &&
            finding_definitions[kind]->test_model(tally->model, &facts))
            add_row(tally, &(Window){0}, kind, &facts, INT64_MAX);
    }
}

/* Runs the tests of the findings that can explain a saved step, on all the kept steps. */
static void test_saved_steps(Tally *tally)
{
    FindingContext *context =
        finding_context_new(tally->analysis, window_with_saved_steps(rank_graph(tally->analysis)));
    if (!context)
        return;
    FindingFacts common = finding_common_facts(context);
    Judge judge = {.context = context};
    for (FindingKind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (finding_definitions[kind]->longest_delay_ns)
            run_test(tally, &judge, kind, &common);
    finding_context_free(context);
}

static void collect(Tally *tally, const Model *model)
{
    const FindingContext *context = rank_finding_context(tally->analysis);
    FindingFacts common = context ? finding_common_facts(context) : finding_model_facts(model);
    run_model_tests(tally, &common);
    if (model_has_saved_steps(model))
        test_saved_steps(tally);
    /* A run that runs out of memory in its first steps has only its start and its exit to be measured. */
    if (!context || (model->steps.count < LEAST_STEPS_BEFORE_FAILURE && model_is_about_memory(model)))
        return;
    if (model->trace->stretch.is_part)
        add_row(tally, &context->window, FINDING_KIND_COUNT, &common, INT64_MAX);
    Judge judge = {.context = context};
    for (FindingKind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (!finding_definitions[kind]->longest_delay_ns || !model_has_saved_steps(model))
            run_test(tally, &judge, kind, &common);
    const KernelFindings *of_kernels = rank_kernel_findings(tally->analysis);
    for (FindingKind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (of_kernels->found[kind])
            add_row(tally, &context->window, kind, &of_kernels->facts[kind], INT64_MAX);
}

typedef ARRAY(FindingCandidate) FindingCandidates;

static void add_up_windows(FindingCandidate *run, const FindingCandidate *more)
{
    int64_t *totals[] = {&run->window_ns, &run->steps, &run->facts.steps, &run->facts.window_ns,
                         &run->facts.idle_ns};
    const int64_t added[] = {more->window_ns, more->steps, more->facts.steps, more->facts.window_ns,
                             more->facts.idle_ns};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        *totals[i] = *totals[i] == UNKNOWN ? added[i] : value_add(*totals[i], value_max(added[i], 0));
}

/* With `by_place`, the findings of one kind stay apart while they blame different places. The largest then
 * leads. */
static void gather(FindingCandidates *list, const Table *table, bool by_place)
{
    for (size_t i = 0; i < table->row_count; i++) {
        FindingCandidate later, *known = NULL;
        candidate_read(table_row(table, i), &later);
        size_t alike = 0;
        ARRAY_FOR_EACH (each, list)
            if (!known && each->kind == later.kind &&
                (!by_place || candidates_agree(each, &later) || ++alike == MOST_PLACES_APART))
                known = each;
        if (!known)
            *array_push(list) = later;
        else if (later.kind == FINDING_KIND_COUNT)
            add_up_windows(known, &later);
        else
            *known = candidates_join(known, &later);
    }
}

static void store(Table *table, const FindingCandidate *candidate)
{
    Cell row[COUNT_OF(columns)] = {[RANK].integer = candidate->rank,
                                   [KIND].text = name_of(candidate->kind),
                                   [SAVING].integer = candidate->saving_ns,
                                   [DEVICE_SAVING].integer = candidate->device_saving_ns,
                                   [WINDOW].integer = candidate->window_ns,
                                   [STEPS].integer = candidate->steps,
                                   [IS_PARTIAL].integer = candidate->is_partial};
    write_facts(row, &candidate->facts);
    table_merge_row(table, row);
}

static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    FindingCandidates list = {0};
    gather(&list, *whole, true);
    gather(&list, part, true);
    Table *joined = view_new_table(id, 0);
    ARRAY_FOR_EACH (candidate, &list)
        store(joined, candidate);
    array_free(&list);
    table_free(*whole);
    table_free(part);
    *whole = joined;
}

static void finish_stretches(ViewId id, Table *table)
{
    (void)id;
    FindingCandidates list = {0};
    gather(&list, table, false);
    FindingCandidate run = {0};
    ARRAY_FOR_EACH (candidate, &list)
        run = candidate->kind == FINDING_KIND_COUNT ? *candidate : run;
    table_arrange(table, NULL, 0);
    ARRAY_FOR_EACH (candidate, &list)
        if (candidate->kind != FINDING_KIND_COUNT && candidate_widen(candidate, &run))
            store(table, candidate);
    array_free(&list);
}

static bool needs_no_window(const void *context, const Cell row[])
{
    (void)context;
    FindingCandidate candidate;
    return candidate_read(row, &candidate) && finding_definitions[candidate.kind]->test_model;
}

void candidates_forget_window(Table *table)
{
    table_filter(table, needs_no_window, NULL);
}

const View candidates_view = {
    .title = "Each rank's findings",
    VIEW_COLUMNS(columns),
    .internal = true,
    .merge_stretch = merge_stretch,
    .finish_stretches = finish_stretches,
    .collect = collect,
};
