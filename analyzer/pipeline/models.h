/* Takes a run from its paths to a model of each rank, a few ranks at a time, so that memory holds only those.
 */
#pragma once

#include "import/import.h"
#include "model/model.h"

typedef struct {
    ImportOptions import;
    ModelOptions model;
} ReadOptions;

typedef struct {
    /* Called for several ranks at once, on any thread. The model is freed afterwards. */
    void *(*analyze)(void *context, Model *model);

    /* Is given each result of analyze() in the order of the input, on the caller's thread. */
    void (*merge)(void *context, void *result);
    void *context;
} ModelVisitor;

/* Shows progress if standard error is a terminal. Fails if the paths hold no trace. */
bool models_visit(char *const paths[], size_t path_count, const ReadOptions *options,
                  const ModelVisitor *visitor, Error *error);
