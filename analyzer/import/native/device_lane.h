/* Makes device events of a file's device records. */
#pragma once

#include "import/native/reader.h"

typedef struct {
    Reader *reader;
    DeviceEvents events; /* the trace's, until the lane ends */
    Lookups lookups;
    NameId copy_names[2][DIRECTION_COUNT], memset_name; /* a copy's by whether it is pageable */
    uint64_t last_ns;
    int64_t skipped;

    /* Each link's host_event is an index into `nodes` until the host lane's records are known. */
    ARRAY(CaptureLink) captures;
    ARRAY(uint64_t) nodes;
    IdMap node_index;
} DeviceLane;

DeviceLane *device_lane_new(Reader *reader);
void device_lane_read(DeviceLane *lane, Records *records);

/* Gives the events back to the trace. */
void device_lane_free(DeviceLane *lane);

static inline Direction direction_of(uint32_t recorded)
{
    static const Direction directions[] = {[KSPAN_H2D] = DIRECTION_H2D,
                                           [KSPAN_D2H] = DIRECTION_D2H,
                                           [KSPAN_D2D] = DIRECTION_D2D,
                                           [KSPAN_P2P] = DIRECTION_P2P,
                                           [KSPAN_H2H] = DIRECTION_H2H};
    return recorded < COUNT_OF(directions) ? directions[recorded] : DIRECTION_UNKNOWN;
}

static inline int64_t bytes_of(uint64_t recorded)
{
    return recorded <= INT64_MAX ? (int64_t)recorded : UNKNOWN;
}
