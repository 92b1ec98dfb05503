/* Writes one sequence of Perfetto packets: tracks, the slices on them, and counters. Strings are interned:
 * each is written once, and referred to by number after that. */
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
    Names *names; /* holds every string that is written; the sequence adds to it */
    uint32_t id;
    int64_t shift_ns;    /* added to each time */
    uint64_t last_track; /* the last track id; it continues from the previous sequence */

    Buffer out;
    ARRAY(uint8_t) sent; /* for each name, a bit for each TextUse for which it has been written */
    ARRAY(NewText) new_texts;
    IdMap constants;
    size_t packet, event; /* the offsets of the open packet and of the open event in `out` */
} Sequence;

typedef struct {
    uint64_t id;
    int64_t free_ns;
} SpareTrack;

/* Perfetto requires the slices of a track to nest. A slice that does not nest goes to a spare track. */
typedef struct {
    uint64_t id, parent;
    const char *name;
    ARRAY(int64_t) open_ends_ns;
    ARRAY(SpareTrack) spares;
    size_t next_spare;
} PerfettoTrack;

void sequence_begin(Sequence *sequence);
void sequence_end(Sequence *sequence);

/* Each of these adds a new track. If `tid` is 0, the track belongs to the process and not to a thread. */
uint64_t sequence_process(Sequence *sequence, int32_t pid, const char *name, const char *label);
PerfettoTrack sequence_track(Sequence *sequence, uint64_t process, int32_t pid, int32_t tid,
                             const char *name);
uint64_t sequence_byte_counter(Sequence *sequence, uint64_t process, const char *name);

void sequence_count(Sequence *sequence, uint64_t counter, int64_t time_ns, int64_t value);

/* The slices of a track must be opened in order of their start times. Add arguments and flows between
 * slice_open() and slice_close(). Categories and keys must be string constants, because they are cached by
 * address. */
typedef struct {
    int64_t start_ns, end_ns;
    const char *category;
    NameId name;
    uint64_t spare;
} PerfettoSlice;

void slice_open(Sequence *sequence, PerfettoTrack *track, PerfettoSlice *slice);
void slice_close(Sequence *sequence, const PerfettoSlice *slice);

/* Opens a slice of zero length. These may come in any order. */
void slice_open_instant(Sequence *sequence, const PerfettoTrack *track, const PerfettoSlice *slice);

/* These write nothing for UNKNOWN or NO_NAME. */
void slice_integer(Sequence *sequence, const char *key, int64_t value);
void slice_name(Sequence *sequence, const char *key, NameId name);
void slice_constant(Sequence *sequence, const char *key, const char *text);
void slice_flow(Sequence *sequence, uint64_t flow, bool ends);

/* Ends the slices that are open, and frees the track. */
void track_end(Sequence *sequence, PerfettoTrack *track);
