/* One rank's timeline as it is drawn: tracks, each with as many rows as its events need to lie side by side.
 * It outlives the model. */
#pragma once

#include "analysis/graph/graph.h"
#include "page/slices.h"

#include <stdio.h>

/* In the order in which they are drawn. */
typedef enum {
    TRACK_STEPS,
    TRACK_PHASES,
    TRACK_PATH,
    TRACK_STREAM,
    TRACK_THREAD,
    TRACK_KIND_COUNT
} TrackKind;

typedef struct {
    TrackKind kind;
    int64_t owner, id; /* a stream's device and id, or a thread's process and id */
    ARRAY(uint32_t) rows;
} Track;

/* What a slice is, in Timeline.texts. Its type is an event's, or a part of the critical path. */
typedef struct {
    NameId name, type, note;
} Label;

typedef struct {
    int64_t start_ns, end_ns;
    ARRAY(Track) tracks;
    Slices slices;
    ARRAY(Label) labels;
    Names texts;
    int64_t events, events_left_out; /* those of the least busy tracks, and the deepest */
    int64_t middle_step;             /* the number of the step that thinning spares, or UNKNOWN */
} Timeline;

/* Of the model's selected steps. */
Timeline timeline_make(const Graph *graph, size_t most_slices);

/* Thins it further if it must. Gives null if even that is too long. */
void timeline_write(FILE *out, Timeline *timeline, size_t most_bytes);
void timeline_free(Timeline *timeline);

/* From the first selected step's start to the end of the last one's work; for the whole run, all of it. */
Range timeline_span(const Model *model);
