#include "pipeline/tables.h"

#include "analysis/rank_analysis.h"
#include "analysis/thinning.h"
#include "analysis/top_rows.h"
#include "base/parallel.h"
#include "model/allocation_failures.h"

typedef struct {
    uint64_t views;
    unsigned splits;
    size_t most_rows[VIEW_COUNT];
    RankAnalysis analysis;
    Tables tables;
} Job;

/* The findings are the longest chain of work, so one core starts on it before any view. */
static void collect_view(void *context, size_t task)
{
    Job *job = context;
    if (task == 0) {
        if (job->views & NEEDS(candidates))
            rank_kernel_findings(&job->analysis);
        return;
    }
    size_t view = task - 1;
    if (job->views >> view & 1)
        job->tables.of[view] = view_collect_top(view, &job->analysis, job->splits, job->most_rows[view]);
}

uint64_t tables_needed(const TableRequest *request)
{
    uint64_t views = NEEDS(run);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (request->views[view])
            views |= UINT64_C(1) << view | view_get(view)->needs;
    /* It says which steps are the slowest. */
    return views & STEP_VIEWS & ~request->unthinned_views ? views | NEEDS(steps) : views;
}

/* A page draws one stretch of a long trace: the last, which is never a small one, or the first that --steps
 * or --time asks for. */
static bool is_drawn(const Model *model)
{
    const TraceStretch *stretch = &model->trace->stretch;
    return stretch->is_all_read && model->whole_run && stretch->wanted.end_ns == TIME_LIMIT_NS
               ? stretch->is_last
               : stretch->is_first;
}

Tables tables_collect(Model *model, const TableRequest *request)
{
    Job job = {
        .views = tables_needed(request), .splits = request->splits, .analysis = rank_analysis_new(model)};
    /* Activities serve only to compare ranks. */
    if (request->is_never_merged) {
        job.views &= ~NEEDS(activities);
        if (!model->trace->stretch.is_part)
            memcpy(job.most_rows, request->most_rows, sizeof job.most_rows);
    }
    job.analysis.what_if = &request->what_if;
    job.analysis.waiting = request->waiting;
    model_select(model, request->steps);
    if (request->is_brief && !model_is_about_memory(model))
        for (int view = 0; view < VIEW_COUNT; view++)
            job.views &= ~((uint64_t)view_get(view)->explains_memory << view);
    parallel_for(1 + VIEW_COUNT, collect_view, &job);
    const TraceStretch *stretch = &model->trace->stretch;
    if (request->observe && is_drawn(model))
        request->observe(request->observer, &job.analysis);
    if (request->observe && !(stretch->is_first && stretch->is_last) && job.tables.of[VIEW_notes])
        view_row_of_run(job.tables.of[VIEW_notes],
                        "The run is long, so the timeline shows only a part of it, as do the memory chart "
                        "and the flame graph. --steps or --time chooses another part.");
    rank_analysis_free(&job.analysis);
    return job.tables;
}

void tables_merge(Table *whole[VIEW_COUNT], Table *part[VIEW_COUNT])
{
    for (int view = 0; view < VIEW_COUNT; view++) {
        if (part[view])
            table_merge(&whole[view], part[view]);
        part[view] = NULL;
    }
}

static void conclude(Tables *tables)
{
    MergedTables merged = {.of = tables->of};
    for (int view = 0; view < VIEW_COUNT; view++) {
        if (!tables->of[view] || !view_get(view)->conclude)
            continue;
        table_free(tables->of[view]);
        tables->of[view] = view_new_table(view, 0);
        view_get(view)->conclude(tables->of[view], &merged);
    }
    merged_release(&merged);
}

typedef struct {
    Tables *tables;
    RunTotals totals;
} Deriver;

static void derive_view(void *context, size_t view)
{
    const Deriver *deriver = context;
    if (deriver->tables->of[view])
        view_derive(view, deriver->tables->of[view], &deriver->totals);
}

void tables_derive(Tables *tables)
{
    conclude(tables);
    parallel_for(VIEW_COUNT, derive_view, &(Deriver){tables, run_totals(tables->of[VIEW_run])});
}

void tables_free(Tables *tables)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        table_free(tables->of[view]);
    *tables = (Tables){0};
}
