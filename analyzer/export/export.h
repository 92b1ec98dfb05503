/* The interface of an export format, called a target. A target receives the model of each rank in turn,
 * or of each stretch of a long rank (TraceStretch), and writes as it goes. To add one, define NAME_target and
 * add a row to targets.def. */
#pragma once

#include "base/error.h"
#include "model/model.h"

#include <stdio.h>

enum {
    MOST_EXPORT_FILES = 2
};

/* The time that a flame graph shows. */
typedef enum {
    WEIGHT_DEVICE,
    WEIGHT_IDLE,
    WEIGHT_HOST
} StackWeight;

typedef struct {
    /* One stream if the output is a file. For a folder, there is one for each of the target's `files`. The
     * caller closes them and reports write errors. */
    FILE *streams[MOST_EXPORT_FILES];
    const char *name; /* the output's path as the user gave it, for messages */
    /* For a target with `needs_path`: the path of the empty file that the first stream is open on. */
    const char *path;
    /* Each rank gets its own file. The first stream is then open only during add(), on a new file for each
     * rank. */
    bool by_rank;
    int64_t warmup; /* --warmup, or UNKNOWN */
    StackWeight weight;
} ExportJob;

typedef struct {
    const char *name;
    const char *summary;                  /* its line in the help */
    const char *files[MOST_EXPORT_FILES]; /* the file names, if it writes a folder */
    /* If set, the target can also write a folder with one file per rank, with this extension. */
    const char *rank_suffix;
    bool binary, needs_path, takes_warmup, takes_weight;

    /* The functions are called on one thread, and all except add() may be NULL. The state starts zeroed,
     * and the job outlives it. --steps has already been applied to each model, and the model is freed
     * after add(). finish() is skipped after any failure, but release() is always called. */
    size_t state_bytes;
    bool (*begin)(void *state, const ExportJob *job, Error *error);
    bool (*add)(void *state, const ExportJob *job, Model *model, Error *error);
    bool (*finish)(void *state, const ExportJob *job, Error *error);
    void (*release)(void *state);
} ExportTarget;

/* The rows of targets.def, followed by NULL. */
extern const ExportTarget *const export_targets[];
