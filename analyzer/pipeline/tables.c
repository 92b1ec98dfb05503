#include "pipeline/tables.h"

#include "base/parallel.h"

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
