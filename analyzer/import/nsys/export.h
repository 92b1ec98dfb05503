/* What the readers of an Nsight Systems export's tables share. */
#pragma once

#include "import/nsys/database.h"

typedef struct {
    int64_t id; /* the pid, and above it the machine */
    Trace *trace;
    int64_t last_ns;
    IdMap names;         /* by a string's id and its use */
    IdMap event_records; /* by a CUDA event and the count of its recordings: the call that made that one */
    IdMap call_details;  /* by correlation id */
    IdMap call_memory;   /* by correlation id: into the trace's memory events */
} Process;

typedef struct {
    int64_t origin_ns;
    Names strings;
    IdMap string_ids, process_index;
    ARRAY(Process) processes;
    ARRAY(DeviceName) gpus; /* the names are in `strings` */
    int64_t skipped_events, repaired_strings;
    JsonText scratch;
} Export;

/* Each table's rows go to the Export that is the context. In the order in which they must be read. */
extern const TableReader NSYS_TABLES[];
extern const size_t NSYS_TABLE_COUNT;

/* The type and name of an NVTX range, and the shapes that PyTorch may have put into its text. */
void nvtx_settle(Trace *trace, const char *text, bool in_default_domain, HostEvent *event);
