/* Joins the traces of one worker's profiler cycles into one trace, with a pause between each two. */
#pragma once

#include "model/trace.h"

/* A zeroed Cycles has no trace yet. */
typedef struct {
    Trace *joined;
    RangeSet pauses;      /* those of `joined`, which gets them at the end */
    Range host, whole;    /* the extents of its last cycle */
    uint32_t correlation; /* the highest id in it */
    bool is_guess;        /* only the contents say that the files are cycles, so a note tells of it */
} Cycles;

/* Takes the trace. If it does not follow the cycles so far, they go to `traces`, and it begins new ones. */
void cycles_add(Cycles *cycles, Trace *trace, TraceList *traces);

/* Moves the joined trace, if there is one, to `traces`. */
void cycles_finish(Cycles *cycles, TraceList *traces);
