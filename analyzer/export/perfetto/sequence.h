/* A sequence of Perfetto's packets: tracks, slices that are made to nest on them, and counters. Each text is
 * sent once, and referred to by number from then on. */
#pragma once

#include "base/id_map.h"
#include "base/names.h"
#include "export/buffer.h"

typedef enum {
    TEXT_CATEGORY,
    TEXT_EVENT_NAME,
    TEXT_ARGUMENT_KEY,
    TEXT_ARGUMENT_VALUE
} TextUse;

typedef struct {
    TextUse use;
    NameId text;
} NewText;

typedef struct {
    FILE *file;
    Names *names; /* every text is one of these; the sequence adds to them */
    uint32_t id;
    int64_t shift_ns;    /* added to each time */
    uint64_t last_track; /* goes on from one sequence to the next */

    Buffer out;
    ARRAY(uint8_t) sent; /* for each name, a bit for each TextUse */
    ARRAY(NewText) new_texts;
    IdMap constants;
    size_t packet, event; /* where those that are open start */
} Sequence;

typedef struct {
    uint64_t id;
    int64_t free_ns;
} SpareTrack;

/* Perfetto needs a track's slices to nest. One that does not goes to a spare track beside it. */
typedef struct {
    uint64_t id, parent;
    const char *name;
    ARRAY(int64_t) open_ends_ns;
    ARRAY(SpareTrack) spares;
    size_t next_spare;
} PerfettoTrack;

void sequence_begin(Sequence *sequence);
void sequence_end(Sequence *sequence);

/* Each describes a new track. With a tid of 0, a PerfettoTrack is no thread's. */
uint64_t sequence_process(Sequence *sequence, int32_t pid, const char *name, const char *label);
PerfettoTrack sequence_track(Sequence *sequence, uint64_t process, int32_t pid, int32_t tid,
                             const char *name);
uint64_t sequence_byte_counter(Sequence *sequence, uint64_t process, const char *name);

void sequence_count(Sequence *sequence, uint64_t counter, int64_t time_ns, int64_t value);

/* A track's slices come in the order of their starts. Arguments and flows go between these two calls. A
 * category or a key must be a constant. */
typedef struct {
    int64_t start_ns, end_ns;
    const char *category;
    NameId name;
    uint64_t spare;
} PerfettoSlice;

void slice_open(Sequence *sequence, PerfettoTrack *track, PerfettoSlice *slice);
void slice_open_instant(Sequence *sequence, const PerfettoTrack *track,
                        const PerfettoSlice *slice); /* in any order */
void slice_close(Sequence *sequence, const PerfettoSlice *slice);

/* These leave out UNKNOWN and NO_NAME. */
void slice_integer(Sequence *sequence, const char *key, int64_t value);
void slice_name(Sequence *sequence, const char *key, NameId name);
void slice_constant(Sequence *sequence, const char *key, const char *text);
void slice_flow(Sequence *sequence, uint64_t flow, bool ends);

/* Ends the slices that are open, and frees the track. */
void track_end(Sequence *sequence, PerfettoTrack *track);
