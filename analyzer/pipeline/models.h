/* Reads a run's files and builds a model of each rank. Only a few ranks are in memory at a time. */
#pragma once

#include "import/input.h"
#include "model/model.h"

typedef struct {
    ImportOptions import;
    ModelOptions model;
    ARRAY(char *) capture_paths; /* of --captures */
    Range time;                  /* of --time, from each rank's first event; see read_options_time() */
    bool has_time;
} ReadOptions;

/* The time that the options ask for, in a trace with this extent. A negative time counts from its end. */
Range read_options_time(const ReadOptions *options, Range extent);

/* How many traces have been read, and how many of those state no rank and so were numbered by their position.
 */
typedef struct {
    int64_t traces, unranked_traces;
} Positions;

typedef struct {
    /* Turns one rank's model into a result. It runs for several ranks at once, on any thread. The model is
     * freed afterwards. */
    void *(*analyze)(void *context, Model *model);

    /* Receives each result of analyze(), in the order of the input, on the caller's thread. */
    void (*merge)(void *context, void *result);
    void *context;

    /* These three are optional, and are how summaries are read. A file that is not a trace is offered to
     * read_other(), on any thread, which may return a result like that of analyze(). Then place_other() is
     * called, in the order of the input, to count the traces that the result stands for. The result goes to
     * merge(), or to discard_other() if anything has failed. */
    ImportResult (*read_other)(void *context, Input *input, void **result, Error *error);
    bool (*place_other)(void *context, void *result, Positions *positions, Error *error);
    void (*discard_other)(void *result);

    /* A long rank is analyzed a stretch at a time; see stretches.h. Only those with these steps are read. If
     * join() is set, it receives their results in order, and *whole starts as NULL. Then finish() makes the
     * rank's result of that. Otherwise each goes to merge(). These run on any thread, one at a time. */
    StepRange steps;
    void (*join)(void *context, void **whole, void *result);
    void (*finish)(void *context, void *whole);
} ModelVisitor;

/* A trace that states no rank gets its position in the input as its rank. */
int64_t positions_add(Positions *positions, int64_t rank);

/* Shows progress if standard error is a terminal. Fails if the paths hold no trace. */
bool models_visit(char *const paths[], size_t path_count, const ReadOptions *options,
                  const ModelVisitor *visitor, Error *error);

/* Works like models_visit(), but it is not an error if the sources hold no trace. */
bool models_visit_sources(const Source sources[], size_t count, const ReadOptions *options,
                          const ModelVisitor *visitor, Positions *positions, Error *error);
