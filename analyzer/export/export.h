/* What `export` can write. A target is given each rank's model in turn, and writes as it goes. */
#pragma once

#include "base/error.h"
#include "model/model.h"

#include <stdio.h>

enum {
    MOST_EXPORT_FILES = 2
};

typedef struct {
    /* One for a file; for a folder, one for each of the target's `files`. The caller closes them, and reports
     * what could not be written. */
    FILE *streams[MOST_EXPORT_FILES];
    const char *name; /* as the user gave it */
    const char *path; /* of the empty file behind the first stream, for a target that `needs_path` */
    bool by_rank;     /* the first stream is a new file at each add(), and there is none at other times */
    int64_t warmup;   /* --warmup, or UNKNOWN */
} ExportJob;

typedef struct {
    const char *name;
    const char *summary;                  /* its line in the help */
    const char *files[MOST_EXPORT_FILES]; /* if it writes a folder, the names in it */
    const char *rank_suffix;              /* if set, it can also write a folder with a file for each rank */
    bool binary, needs_path, takes_warmup;

    /* All are called on one thread. The state starts zeroed, and the job outlives it. A model has been
     * selected by --steps, and is freed after add(). finish() is left out once anything has failed; release()
     * never is. All but add() may be NULL. */
    size_t state_bytes;
    bool (*begin)(void *state, const ExportJob *job, Error *error);
    bool (*add)(void *state, const ExportJob *job, Model *model, Error *error);
    bool (*finish)(void *state, const ExportJob *job, Error *error);
    void (*release)(void *state);
} ExportTarget;

/* Ends with NULL. */
extern const ExportTarget *const export_targets[];
