#include "pipeline/run.h"

#include <stdlib.h>

typedef struct {
    const TableRequest *request;
    Tables *tables;
} Job;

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
