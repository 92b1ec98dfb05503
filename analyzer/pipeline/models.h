/* Takes a run from its paths to a model of each rank, a few ranks at a time, so that memory holds only those.
 */
#pragma once

#include "import/input.h"
#include "model/model.h"

typedef struct {
    ImportOptions import;
    ModelOptions model;
} ReadOptions;

/* The traces met so far, and those among them that have only their position for a rank. */
typedef struct {
    int64_t traces, placed_traces;
} Positions;

typedef struct {
    /* Called for several ranks at once, on any thread. The model is freed afterwards. */
    void *(*analyze)(void *context, Model *model);

    /* Is given each result of analyze() in the order of the input, on the caller's thread. */
    void (*merge)(void *context, void *result);
    void *context;

    /* If set, a file that is no trace is offered to read_other(), on any thread, and may give a result as if
     * of analyze(). In the order of the input, place_other() then counts the traces that the result stands
     * for. It is merged, or discarded if anything has failed. */
    ImportResult (*read_other)(void *context, Input *input, void **result, Error *error);
    bool (*place_other)(void *context, void *result, Positions *positions, Error *error);
    void (*discard_other)(void *result);
} ModelVisitor;

/* Shows progress if standard error is a terminal. Fails if the paths hold no trace. */
bool models_visit(char *const paths[], size_t path_count, const ReadOptions *options,
                  const ModelVisitor *visitor, Error *error);

/* Likewise, but sources that hold no trace are no error. */
bool models_visit_sources(const Source sources[], size_t count, const ReadOptions *options,
                          const ModelVisitor *visitor, Positions *positions, Error *error);
