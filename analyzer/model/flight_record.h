/* One rank's last collectives, as PyTorch's Flight Recorder dumps them. A dump has no events: it only says
 * how far the rank has come in each process group. */
#pragma once

#include "base/names.h"
#include "base/value.h"
#include "model/collective.h"

typedef struct {
    NameId name, description;
    NameId members; /* their ranks in the job, as "[0, 2]"; or NO_NAME */
    /* The sequence numbers of the last collective that the rank has entered, and of the last up to which all
     * have finished. Both are UNKNOWN if the dump does not tell. */
    int64_t entered, finished;
    bool is_on_host; /* It uses Gloo, and so no GPU. */
} FlightGroup;

typedef enum {
    FLIGHT_QUEUED,
    FLIGHT_STARTED,   /* Only a job with TORCH_NCCL_ENABLE_TIMING tells this from the first. */
    FLIGHT_TIMED_OUT, /* It ended after a long time, and the rank did nothing more. */
    FLIGHT_FINISHED,
    FLIGHT_STATE_COUNT
} FlightState;

typedef struct {
    uint32_t group; /* an index into FlightRecord.groups */
    Operation operation;
    FlightState state;
    int64_t sequence; /* the same on all ranks; UNKNOWN for a send or a receive */
    int64_t peer;     /* the rank in the job at the other end of a send or a receive, or UNKNOWN */
    int64_t bytes;    /* or UNKNOWN */
    NameId source;    /* the user's line that made it, or NO_NAME */
} FlightEntry;

typedef struct {
    bool is_present;
    ARRAY(FlightGroup) groups;
    ARRAY(FlightEntry) entries; /* in the order in which the rank made them */
} FlightRecord;

static inline void flight_record_free(FlightRecord *record)
{
    array_free(&record->groups);
    array_free(&record->entries);
}
