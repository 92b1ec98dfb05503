/* Rows of slices to draw, kept under a limit as they stream in. Past the limit, neighbours in a row that
 * together last no longer than a grain become one block, and the grain grows until they fit. */
#pragma once

#include "base/id_map.h"
#include "model/range_set.h"

typedef struct {
    int64_t start_ns, end_ns;
    int64_t busy_ns, longest_ns; /* of the events that it stands for */
    int64_t launch_ns;
    uint32_t launch_row; /* of the call that launched it, or NONE */
    uint32_t label;      /* the caller's own; a block has that of its longest event */
    uint64_t events;
} Slice;

/* In the order of time; none overlaps the next. */
typedef ARRAY(Slice) SliceRow;

typedef struct {
    ARRAY(SliceRow) rows;
    size_t count, most;
    int64_t grain_ns; /* 0 while nothing is thinned */
    Range whole;      /* what starts here is not thinned, unless that is half of all there is room for */
} Slices;

uint32_t slices_add_row(Slices *slices);

/* Takes one event, which starts no earlier than the row's last has ended. */
void slices_add(Slices *slices, uint32_t row, Slice event);

/* Lowers the limit. Each row keeps at least one slice, so more may remain. */
void slices_limit(Slices *slices, size_t most);
void slices_free(Slices *slices);
