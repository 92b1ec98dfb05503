/* Rows of slices to draw, whose total number stays under a limit while events are added. A slice is one
 * event, or several neighbours that were merged. Past the limit, neighbours in a row are merged if together
 * they span no more than the resolution, and the resolution grows by half until the slices fit.
 *
 * Example: at a resolution of 100 ns, events at 0-30, 40-90 and 95-150 become the slices 0-90 and 95-150. */
#pragma once

#include "base/id_map.h"
#include "model/range_set.h"

typedef struct {
    int64_t start_ns, end_ns;
    int64_t busy_ns, longest_ns; /* the total and the longest duration of its events */
    int64_t launch_ns;
    uint32_t launch_row; /* the row of the call that launched it, or NONE */
    uint32_t label;      /* chosen by the caller; a merged slice has its longest event's */
    uint64_t events;
} Slice;

/* Sorted by time, with no overlaps. */
typedef ARRAY(Slice) SliceRow;

typedef struct {
    ARRAY(SliceRow) rows;
    size_t count, most;
    int64_t resolution_ns; /* 0 until something is merged */
    Range detailed; /* slices that overlap this are not merged, unless they fill over half of the limit */
} Slices;

uint32_t slices_add_row(Slices *slices);

/* Adds one event. It must not start before the end of the row's last slice. */
void slices_add(Slices *slices, uint32_t row, Slice event);

/* Lowers the limit. Each row keeps at least one slice, so more may remain. */
void slices_limit(Slices *slices, size_t most);
void slices_free(Slices *slices);
