/* Builds one rank's trace from the files of its processes, one after another. */
#pragma once

#include "import/native/file_import.h"

/* Start with the trace, and zero the rest. */
typedef struct {
    Trace *trace;
    uint32_t processes;
    KspanFile first; /* the header of the rank's main process */
    RangeSet kept;   /* that process's FileImport.kept */
    ARRAY(KspanSaved) saved;
    RangeSet recorded; /* the windows of its processes, except for helpers */
    bool has_paused;   /* a window opened late, or the files are of several runs */
} RankImport;

/* What a stretch needs to know of the whole file. It is zero for a file that is read at once. */
typedef struct {
    bool has_symbols; /* They are among its pieces, although it is not packed. */
    uint32_t step_cause;
} WholeFile;

/* Returns the offset from a file's monotonic clock to the wall clock, which ranks on different machines
 * share. `first` is the header of the rank's main process. */
uint64_t rank_clock_offset_ns(const KspanFile *first, const KspanFile *header);

/* Reads the file's pieces, which must be listed. */
bool rank_import_add(RankImport *rank, const NativeFile *file, WholeFile whole, const ImportOptions *options,
                     Error *error);

/* Returns the trace. If `read` is false, it frees that too, and returns NULL. */
Trace *rank_import_finish(RankImport *rank, bool read);
