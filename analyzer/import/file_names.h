/* What the name of a file suggests. The content decides a file's format; the name only tells which files
 * belong together, and which were meant to be traces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the path without the suffixes of compressors, such as ".gz". */
size_t file_name_plain_length(const char *path);

/* Whether the path ends with the suffix, once those of compressors are removed. */
bool file_name_ends_with(const char *path, const char *suffix);

/* Whether it has the extension of a format that an importer reads. */
bool file_name_is_like_trace(const char *path);

/* Whether only a profiler would choose the name. "a.pt.trace.json" is such a name, but "a.json" is not. */
bool file_name_is_only_for_traces(const char *path);

/* Returns a number in the file's own name, counted from the last, which has the place 0. Returns UNKNOWN if
 * there are fewer. A number that is too large for a rank is passed over. */
int64_t file_name_number(const char *path, int place);

/* Returns the number after "rank" in the file's own name, or UNKNOWN. */
int64_t file_name_rank(const char *path);

/* Hashes of parts of a path. The examples are for "logs/rank3_step20.json.gz". */
typedef struct {
    uint64_t pattern; /* the folder, and the name without its numbers: "logs/rank_step.json" */
    uint64_t series;  /* the path without its last number that is not a label: "logs/rank3_step.json" */
    uint64_t labels;  /* the numbers that say whose file it is: the 3 of "rank3"; 0 if it has none */

    /* The folder and the worker, if the profiler's own naming tells them, and otherwise 0. PyTorch's
     * tensorboard_trace_handler() writes WORKER.TIME.pt.trace.json, and XLA writes
     * plugins/profile/TIME/WORKER.xplane.pb. */
    uint64_t worker;
    bool names_process; /* the worker is a process, as PyTorch's is; XLA's is a machine */
} FileName;

FileName file_name_parse(const char *path);
