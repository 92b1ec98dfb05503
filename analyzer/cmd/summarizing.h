/* Writes a run's summary: as one file, or as a folder of parts that a launcher's tasks share out. The tasks
 * never talk: each finds the same sources in the same order, and takes every nth. */
#pragma once

#include "pipeline/run.h"

typedef struct {
    ReadOptions reading;
    RunRequest request;
    const char *output;
    bool force;
} Summarizing;

typedef struct {
    int64_t number, count;
} Task;

/* Which task of mpirun or srun this process is; if of neither, false, and the only one. */
bool task_of_launcher(Task *task);

bool summarize_whole(const Summarizing *job, char *const paths[], size_t path_count, Error *error);

/* A source that fails is told of, and the task goes on to its others. */
bool summarize_share(const Summarizing *job, Task task, char *const paths[], size_t path_count, Error *error);
