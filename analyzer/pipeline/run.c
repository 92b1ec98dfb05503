#include "pipeline/run.h"

#include "analysis/graph/what_if.h"
#include "analysis/ranks/waiting.h"
#include "analysis/thinning.h"
#include "base/text.h"
#include "compare/breakdown.h"
#include "pipeline/joined.h"
#include "pipeline/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    const RunRequest *request;
    SummaryWants wants;
    char *options; /* this command's flags that choose steps and phases */
    StatedPeaks peaks;
    bool has_captures, has_time;
    Run *run;
    PartsSeen parts;
} Job;

char *run_options_text(const ModelOptions *options)
{
    char *text = options->no_inferred_steps ? memory_format("--no-inferred-steps") : NULL;
    for (size_t i = 0; i < options->phase_rules.count + (options->step_at != NULL); i++) {
        const PhaseRule *rule = i < options->phase_rules.count ? &options->phase_rules.items[i] : NULL;
        char *pattern = text_shell_word(rule ? rule->pattern : options->step_at);
        char *longer =
            memory_format("%s%s%s %s%s%s", text ? text : "", text ? " " : "", rule ? "--phase" : "--step-at",
                          rule ? event_type_name(rule->type) : "", rule ? "=" : "", pattern);
        free(pattern);
        free(text);
        text = longer;
    }
    return text;
}

RunRequest run_request_for_summary(int64_t long_warmup_steps)
{
    RunRequest request = {.tables.steps = WHOLE_RUN,
                          .tables.most_steps = MOST_SUMMARIZED_STEPS,
                          .measures = true,
                          .long_warmup_steps = long_warmup_steps};
    for (int view = 0; view < VIEW_COUNT; view++)
        request.tables.views[view] = !view_get(view)->only_measured && !view_get(view)->only_if_named;
    return request;
}

RunRequest run_request_for_comparison(int64_t warmup_steps, bool is_first_of_side)
{
    return (RunRequest){
        .tables.views = {[VIEW_health] = true,
                         [VIEW_notes] = true,
                         [VIEW_memory_peaks] = true,
                         [VIEW_errors] = true,
                         [VIEW_launch_settings] = is_first_of_side},
        .tables.steps = WHOLE_RUN,
        .measures = true,
        .long_warmup_steps = warmup_steps >= LONG_WARMUP ? warmup_steps : 0,
    };
}

static void *analyze_rank(void *context, Model *model)
{
    const Job *job = context;
    RankResult *result = memory_zeroed(1, sizeof *result);
    Summary *summary = &result->summary;
    result->has_steps = model->steps.count > 0;
    TableRequest request = job->request->tables;
    request.is_never_merged = model->is_only_rank && !job->request->measures;
    Tables tables = tables_collect(model, &request);
    memcpy(summary->tables, tables.of, sizeof tables.of);
    summary->long_warmup_steps =
        job->request->long_warmup_steps ? job->request->long_warmup_steps : DEFAULT_LONG_WARMUP_STEPS;
    if (job->request->measures && model->trace->stretch.is_part)
        result->measured = measures_collect_stretch(model, summary->long_warmup_steps);
    else if (job->request->measures)
        summary->measures = measures_collect(model, summary->long_warmup_steps, &summary->breakdown);
    summary->peaks = job->peaks;
    summary->options = job->options ? memory_format("%s", job->options) : NULL;
    if (request.most_steps && !model->trace->stretch.is_part)
        thinning_limit_steps(summary->tables, STEP_VIEWS | NEEDS(arrivals), request.most_steps);
    return result;
}

static void join_stretch(void *context, void **whole, void *result)
{
    rank_result_join((RankResult **)whole, result, &((const Job *)context)->request->tables);
}

static void finish_stretches(void *context, void *whole)
{
    rank_result_finish(whole, &((const Job *)context)->request->tables);
}

static bool check_peak(const char *flag, int64_t asked, int64_t stored, Error *error)
{
    return asked == 0 || asked == stored ||
           error_set(error,
                     "it was not summarized with %s %" PRId64
                     "; pass the same option to 'kernspan summarize'",
                     flag, asked);
}

static bool check_summary_suits_request(const Job *job, const Summary *summary, Error *error)
{
    const TableRequest *request = &job->request->tables;
    bool whole_run = request->steps.first == WHOLE_RUN.first && request->steps.last == WHOLE_RUN.last;
    if (!whole_run || request->splits & ~BY(RANK))
        return error_set(error, "%s needs the trace: a summary holds the whole run's tables",
                         whole_run ? "--by" : "--steps");
    if (job->has_time)
        return error_set(error, "--time needs the trace: a summary holds the whole run's tables");
    if (request->what_if.count > 0)
        return error_set(error, "--what-if needs the trace: a summary holds tables, and no events to replay");
    if (job->has_captures)
        return error_set(error, "--captures needs the trace; pass it to 'kernspan summarize' instead");
    if (request->views[VIEW_single_launches])
        return error_set(error, "single_launches needs the trace: a summary holds no events");
    if (job->options && (!summary->options || strcmp(job->options, summary->options) != 0))
        return error_set(error,
                         "it was not summarized with %s; pass the same options to 'kernspan summarize'",
                         job->options);
    if (!check_peak("--peak-flops", job->peaks.flops_per_second, summary->peaks.flops_per_second, error) ||
        !check_peak("--peak-bandwidth", job->peaks.bytes_per_second, summary->peaks.bytes_per_second, error))
        return false;
    int64_t warmup = job->request->long_warmup_steps;
    if (warmup && warmup != summary->long_warmup_steps)
        return error_set(error,
                         "the summary supports warm-ups of 0 to %d steps and of %" PRId64 ", not of %" PRId64
                         "; summarize the trace with --warmup %" PRId64,
                         LONG_WARMUP - 1, summary->long_warmup_steps, warmup, warmup);
    return true;
}

static void discard(void *summary)
{
    summary_free(summary);
    free(summary);
}

static ImportResult read_summary(void *context, Input *input, void **result, Error *error)
{
    const Job *job = context;
    Summary *summary = memory_new(1, sizeof *summary);
    ImportResult outcome = summary_read(input, &job->wants, summary, error);
    if (outcome == IMPORTED && !check_summary_suits_request(job, summary, error))
        outcome = IMPORT_FAILED;
    if (outcome == IMPORTED)
        *result = summary;
    else
        discard(summary);
    return outcome;
}

/* If a summary's traces were numbered by position, renumbers them to follow the traces that were read before.
 */
static bool place_summary(void *context, void *result, Positions *positions, Error *error)
{
    Job *job = context;
    Summary *summary = result;
    for (int view = 0; view < VIEW_COUNT && summary->unranked_traces == summary->traces; view++)
        if (summary->tables[view])
            table_shift_ids(summary->tables[view], "rank", positions->traces);
    if (summary->breakdown && summary->unranked_traces == summary->traces)
        table_shift_ids(summary->breakdown, "rank", positions->traces);
    positions->traces = value_add(positions->traces, summary->traces);
    positions->unranked_traces = value_add(positions->unranked_traces, summary->unranked_traces);
    job->run->summarized_traces = value_add(job->run->summarized_traces, summary->traces);
    job->run->whole_summaries += summary->part.count == 0;
    return parts_add(&job->parts, &summary->part, error);
}

static void merge(void *context, void *result)
{
    Summary *whole = &((Job *)context)->run->summary;
    Summary *part = result;
    tables_merge(whole->tables, part->tables);
    if (part->measures)
        measures_merge_ranks(&whole->measures, part->measures);
    breakdown_merge_ranks(&whole->breakdown, part->breakdown);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        whole->lacks_metric[metric] |= part->lacks_metric[metric];
    whole->long_warmup_steps = part->long_warmup_steps;
    whole->peaks = part->peaks;
    free(whole->options);
    whole->options = part->options;
    free(part);
}

static Job job_new(const ReadOptions *options, const RunRequest *request, Run *run)
{
    Job job = {
        .request = request,
        .wants = {.splits = request->tables.splits, .measures = request->measures},
        .options = run_options_text(&options->model),
        .peaks = options->model.peaks,
        .has_captures = options->capture_paths.count > 0,
        .has_time = options->has_time,
        .run = run,
    };
    uint64_t views = tables_needed(&request->tables);
    for (int view = 0; view < VIEW_COUNT; view++)
        job.wants.views[view] = views >> view & 1;
    return job;
}

static ModelVisitor visitor_for(Job *job)
{
    return (ModelVisitor){
        analyze_rank, merge,           job, read_summary, place_summary, discard, job->request->tables.steps,
        join_stretch, finish_stretches};
}

bool run_read_sources(const Source sources[], size_t count, const ReadOptions *options,
                      const RunRequest *request, Run *run, Error *error)
{
    *run = (Run){0};
    Job job = job_new(options, request, run);
    ModelVisitor visitor = visitor_for(&job);
    Positions positions = {0};
    bool ok = models_visit_sources(sources, count, options, &visitor, &positions, error);
    run->summary.traces = positions.traces;
    run->summary.unranked_traces = positions.unranked_traces;
    if (ok)
        parts_report_missing(&job.parts, &run->summary);
    array_free(&job.parts.seen);
    free(job.options);
    return ok;
}

bool run_add_stretches(StretchJob stretches, const RunRequest *request, Run *run, Error *error)
{
    Job job = job_new(stretches.options, request, run);
    ModelVisitor visitor = visitor_for(&job);
    stretches.visitor = &visitor;
    bool ok = stretches_visit(&stretches, error);
    free(job.options);
    return ok;
}

/* Names two files that state the same rank, or gives an empty text. The caller frees the result. */
static char *name_repeated_rank(const SourceList *sources)
{
    IdMap firsts = {0};
    char *text = NULL;
    for (uint32_t i = 0; i < sources->count && !text; i++) {
        const Source *source = &sources->items[i];
        uint32_t *first = id_map_at(&firsts, source->rank, 0);
        if (*first != NONE && source->rank != UNKNOWN)
            text = memory_format(": %s and %s both state rank %" PRId64,
                                 sources->items[*first].paths.items[0], source->paths.items[0], source->rank);
        *first = i;
    }
    char *visible = text_visible(text ? text : "");
    id_map_free(&firsts);
    free(text);
    return visible;
}

static void note_repeated_ranks(Summary *summary, const SourceList *sources)
{
    Table *notes = summary->tables[VIEW_notes];
    if (!notes || (int64_t)summary->tables[VIEW_run]->row_count >= summary->traces)
        return;
    char *example = name_repeated_rank(sources);
    char *note = memory_format(
        "Some ranks have several traces, which are added up%s. If these are several runs, name one.",
        example);
    view_row_of_run(notes, note);
    free(example);
    free(note);
}

bool run_read(char *const paths[], size_t path_count, const ReadOptions *options, const RunRequest *request,
              Run *run, Error *error)
{
    *run = (Run){0};
    SourceList sources = {0};
    bool ok = import_find_sources(paths, path_count, &sources, error) &&
              run_read_sources(sources.items, sources.count, options, request, run, error);
    if (ok)
        note_repeated_ranks(&run->summary, &sources);
    ARRAY_FOR_EACH (source, &sources)
        run->later_cycles += source->native ? 0 : (int64_t)source->paths.count - 1;
    import_free_sources(&sources);
    return ok && (run->summary.traces > 0 || error_set(error, "%s: holds no trace", paths[0]));
}

static bool read_tables(char *const paths[], size_t path_count, const ReadOptions *options,
                        const TableRequest *request, Tables *tables, Error *error)
{
    Run run;
    bool ok = run_read(paths, path_count, options, &(RunRequest){.tables = *request}, &run, error);
    *tables = (Tables){0};
    memcpy(tables->of, run.summary.tables, sizeof tables->of);
    free(run.summary.options);
    return ok;
}

/* --what-if needs to know how long each rank waited in each collective. That is known only after all ranks
 * are read, when their events have been freed. So a run of several ranks is read a second time. */
static bool predict_for_job(char *const paths[], size_t path_count, const ReadOptions *options,
                            const TableRequest *request, Tables *tables, Error *error)
{
    Waiting *waiting = waiting_find(tables->of);
    bool ok = true;
    for (size_t i = 0; ok && waiting && i < path_count; i++) {
        struct stat status;
        if (strcmp(paths[i], "-") == 0 || stat(paths[i], &status) != 0 || S_ISFIFO(status.st_mode))
            ok = error_set(error, "%s: --what-if reads a run of several ranks twice, so it needs a file",
                           paths[i]);
    }
    TableRequest again = {.views[VIEW_what_if] = true,
                          .splits = request->splits,
                          .steps = request->steps,
                          .what_if = request->what_if,
                          .waiting = waiting};
    Tables replayed = {0};
    ok = ok && (!waiting || read_tables(paths, path_count, options, &again, &replayed, error));
    if (ok && replayed.of[VIEW_what_if]) {
        what_if_join_ranks(replayed.of[VIEW_what_if]);
        table_free(tables->of[VIEW_what_if]);
        tables->of[VIEW_what_if] = replayed.of[VIEW_what_if];
        replayed.of[VIEW_what_if] = NULL;
    }
    tables_free(&replayed);
    waiting_free(waiting);
    return ok;
}

bool tables_of_run(char *const paths[], size_t path_count, const ReadOptions *options,
                   const TableRequest *request, Tables *tables, Error *error)
{
    bool ok =
        read_tables(paths, path_count, options, request, tables, error) &&
        (request->what_if.count == 0 || predict_for_job(paths, path_count, options, request, tables, error));
    if (ok)
        tables_derive(tables);
    return ok;
}
