/* One rank's timeline, ready to draw. It has tracks, and each track has as many rows as its overlapping
 * events need. It does not point into the model, so the model can be freed first. */
#pragma once

#include "analysis/graph/graph.h"
#include "page/slices.h"
#include "page/step_label.h"

#include <stdio.h>

/* In the order in which they are drawn. */
typedef enum {
    TRACK_PAUSES,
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

/* The texts of a slice, as ids in Timeline.texts. `type` is an event's type or a part of the critical path.
 */
typedef struct {
    NameId name, type, note;
} Label;

typedef struct {
    int64_t start_ns, end_ns;
    ARRAY(Track) tracks;
    Slices slices;
    ARRAY(Label) labels;
    Names texts;
    int64_t events, events_left_out; /* left out are those in the least busy tracks and the deepest rows */
    StepLabel middle_step;           /* the step that is drawn in full detail; empty if there are no steps */
} Timeline;

/* Covers the model's selected steps. */
Timeline timeline_make(const Graph *graph, size_t most_slices);

/* Writes the timeline as JSON, and merges more slices if it needs to fit. Writes null if it still does not
 * fit. */
void timeline_write(FILE *out, Timeline *timeline, size_t most_bytes);
void timeline_free(Timeline *timeline);

/* Returns the time from the first selected step's start to the end of the last one's work, or the whole run
 * if it has no steps. */
Range timeline_span_of_steps(const Model *model);

/* The same, but the whole run also if that is selected. */
Range timeline_span(const Model *model);
