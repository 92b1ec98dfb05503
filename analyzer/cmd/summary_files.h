/* Writes a run's summary, either as one file or as a folder with one part for each source.
 *
 * The tasks of mpirun or srun divide the parts among themselves without communicating. Each task finds the
 * same sources in the same order, and takes every nth. For example, with 3 tasks and 8 sources, task 1 writes
 * parts 1, 4 and 7. */
#pragma once

#include "pipeline/run.h"

typedef struct {
    ReadOptions reading;
    RunRequest request;
    const char *output;
    bool force;
} SummaryJob;

typedef struct {
    int64_t number, count;
} LauncherTask;

/* Finds which task of mpirun or srun this process is. Without a launcher, it returns false and gives task 0
 * of 1. */
bool launcher_task(LauncherTask *task);

bool summary_files_write_one(const SummaryJob *job, char *const paths[], size_t path_count, Error *error);

/* Writes this task's parts. If a source fails, it prints the error, continues with the others, and fails at
 * the end. */
bool summary_files_write_parts(const SummaryJob *job, LauncherTask task, char *const paths[],
                               size_t path_count, Error *error);
