/* The files of a rank that has too many events to be read at once. It is read a stretch of time at a time. */
#pragma once

#include "import/import.h"
#include "import/native/indexed_file.h"

typedef struct {
    ARRAY(IndexedFile) files; /* its main process comes first */
    int lock;                 /* on their folder while a process runs, or -1 */
    Range extent;             /* of its events, in the clock of its traces */
    uint64_t records;
    uint32_t step_cause; /* the highest in the index */
    uint64_t step_count; /* of the steps with that cause */
    int64_t rank, world_size;
    bool is_followed; /* Only its newest time is wanted, again and again. */
} LongRank;

/* The number of records in a stretch that KERNSPAN_STRETCH_EVENTS asks for, or 0. */
int64_t long_rank_asked_records(void);

/* Whether a source is worth reading in stretches. With `is_partly_wanted`, any that has an index is. A source
 * that cannot be opened is not, and import_source() then says why. */
bool source_is_long(const Source *source, bool is_partly_wanted);

/* An error names the file. Free the rank even after a failure. */
bool long_rank_open(LongRank *rank, const Source *source, const ImportOptions *options, Error *error);
void long_rank_free(LongRank *rank);

bool long_rank_runs(const LongRank *rank);

/* Lets `record` reuse the chunks of running processes. Nothing may be read until the next update. */
void long_rank_unlock(LongRank *rank);

/* Indexes what running processes have added. */
bool long_rank_update(LongRank *rank, Error *error);

/* Says that no time before this will be wanted, so that an update need not read all of a ring again. */
void long_rank_forget_before(LongRank *rank, int64_t time_ns);

/* Add this to a time in a file to get that in the rank's traces. */
int64_t long_rank_offset_ns(const LongRank *rank, const IndexedFile *file);

/* Reads the events of the time `loaded`. Several threads may call it at once. Returns NULL on failure. */
Trace *long_rank_import(const LongRank *rank, Range loaded, TraceStretch stretch,
                        const ImportOptions *options, Error *error);
