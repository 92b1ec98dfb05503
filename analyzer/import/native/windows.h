/* Finds a rank's pauses: the time between its recording windows. */
#pragma once

#include "model/trace.h"

typedef struct {
    int64_t time_ns;
    bool opens;
} WindowChange;

typedef ARRAY(WindowChange) WindowChanges;

/* Adds to `recorded` the windows of a process. Unless a change says otherwise, it records throughout `life`.
 * The changes are sorted in place. */
void windows_add(RangeSet *recorded, WindowChanges *changes, Range life);

/* Makes a pause of each gap that lies between the trace's events, and frees the gaps. */
void windows_add_pauses(Trace *trace, RangeSet *gaps);

/* Sets the trace's pauses to the gaps in `recorded`. */
void windows_set_pauses(Trace *trace, const RangeSet *recorded);
