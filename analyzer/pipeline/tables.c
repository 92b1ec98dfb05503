#include "pipeline/tables.h"

#include "base/parallel.h"

#include <stdlib.h>

typedef struct {
    const TableRequest *request;
    const Model *model;
    Tables *tables;
} Job;

static void collect_view(void *context, size_t view)
{
    const Job *job = context;
    if (job->request->views[view] || view == VIEW_run)
        job->tables->of[view] = view_collect(view, job->model, job->request->splits);
}

Tables tables_collect(Model *model, const TableRequest *request)
{
    Tables tables = {0};
    model_select(model, request->steps);
    parallel_for(VIEW_COUNT, collect_view, &(Job){request, model, &tables});
    return tables;
}

void tables_merge(Tables *whole, Tables *part)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        if (part->of[view])
            table_merge(&whole->of[view], part->of[view]);
    *part = (Tables){0};
}

void tables_derive(Tables *tables)
{
    RunTotals totals = run_totals(tables->of[VIEW_run]);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (tables->of[view])
            view_derive(view, tables->of[view], &totals);
}

void tables_free(Tables *tables)
{
    for (int view = 0; view < VIEW_COUNT; view++)
        table_free(tables->of[view]);
    *tables = (Tables){0};
}

static void *analyze_rank(void *job, Model *model)
{
    Tables *tables = memory_new(1, sizeof *tables);
    *tables = tables_collect(model, ((const Job *)job)->request);
    return tables;
}

static void merge_rank(void *job, void *tables)
{
    tables_merge(((Job *)job)->tables, tables);
    free(tables);
}

bool tables_of_run(char *const paths[], size_t path_count, const ReadOptions *options,
                   const TableRequest *request, Tables *tables, Error *error)
{
    *tables = (Tables){0};
    ModelVisitor visitor = {analyze_rank, merge_rank, &(Job){.request = request, .tables = tables}};
    if (!models_visit(paths, path_count, options, &visitor, error))
        return false;
    tables_derive(tables);
    return true;
}
