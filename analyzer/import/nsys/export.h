/* The state of the import of one Nsight Systems export, which the readers of its tables share. */
#pragma once

#include "import/nsys/database.h"
#include "import/nsys/nccl.h"

typedef struct {
    int64_t id; /* the pid, with the id of its machine in the higher bits */
    Trace *trace;
    int64_t rank; /* or UNKNOWN */
    bool calls_cuda;
    NcclCommunicators communicators;
    int64_t last_ns;     /* the latest end of any of its events */
    IdMap names;         /* (string id, normalizing function) to a name in the trace */
    IdMap event_records; /* (eventId, eventSyncId) to the correlation id of the call that recorded it */
    IdMap call_details;  /* correlation id to an index in Trace.details */
    IdMap call_memory;   /* correlation id to an index in Trace.memory */
} NsysProcess;

typedef struct {
    int64_t dropped, warnings;
} NsysLosses;

typedef struct {
    int64_t origin_ns; /* the start of the session; the times in the tables are relative to it */
    Names strings;
    IdMap string_ids, process_index;
    ARRAY(NsysProcess) processes;
    ARRAY(Device) gpus; /* their names are ids in `strings` */
    int64_t skipped_events, repaired_strings;
    NsysLosses losses;     /* those of no known process */
    IdMap payload_offsets; /* see nccl_add_schema_entry() */
    JsonText scratch;
} NsysExport;

/* The tables, in the order in which they must be read. The context of each read_row() is an NsysExport. */
extern const TableReader NSYS_TABLES[];
extern const size_t NSYS_TABLE_COUNT;

/* Sets the type and the name of an NVTX range from its text, and any input shapes that PyTorch put there. */
void nvtx_classify(Trace *trace, const char *text, bool in_default_domain, HostEvent *event);

/* What one message of DIAGNOSTIC_EVENT says was lost. */
NsysLosses nsys_losses_in(const char *message);

static inline void nsys_count_losses(Trace *trace, NsysLosses losses)
{
    trace->health[HEALTH_DROPPED_EVENTS] = value_add(trace->health[HEALTH_DROPPED_EVENTS], losses.dropped);
    trace->health[HEALTH_LOSS_WARNINGS] += losses.warnings;
}

/* Sets the ranks of the processes' traces, or of none. Each of these processes becomes a rank. */
void nsys_assign_ranks(NsysProcess processes[], size_t count);
