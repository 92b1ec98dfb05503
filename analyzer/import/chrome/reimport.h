/* Imports a file that `export --to chrome` wrote. Its metadata events declare each rank, and the tracks
 * (pairs of pid and tid) that hold the rank's threads and streams. Each event on those tracks states what
 * it is in an argument named "kernspan", so nothing has to be guessed, as it must be for other producers. */
#pragma once

#include "import/json/batch.h"
#include "model/attributes.h"

enum {
    MOST_REIMPORT_KEYS = 32
};

/* The keys and values of one "kernspan" argument. */
typedef struct {
    JsonValue keys[MOST_REIMPORT_KEYS], values[MOST_REIMPORT_KEYS];
    size_t count;
    JsonText text, scratch;
} ReimportArgs;

typedef struct {
    uint32_t device_event;
    int64_t capture;
} ReimportCapture;

typedef struct {
    Trace *trace;
    int64_t base_ns;
    bool continues;          /* It is the next stretch of the rank before it. */
    IdMap source_call_sites; /* from a "file:line" that has no call site in the file to the one made for it */
    IdMap captured_calls;
    ARRAY(ReimportCapture) captures;
} ReimportRank;

typedef struct {
    uint32_t rank, index; /* `index` is into the threads or the streams of the rank's trace. */
    bool is_stream;
} ReimportTrack;

/* A zeroed Reimport is empty. */
typedef struct {
    ARRAY(ReimportRank) ranks;
    ARRAY(ReimportTrack) tracks;
    IdMap track_index;
    ReimportArgs args;
} Reimport;

/* reimport_events.c. Returns false if the event is neither metadata nor on a declared track. */
bool reimport_add_event(Reimport *reimport, const JsonBatch *batch, const JsonEvent *event,
                        const ImportLimits *limits);

/* Moves the traces to the list, or frees them if the list is NULL. Then it resets the Reimport. */
void reimport_finish(Reimport *reimport, TraceList *traces);

/* reimport_records.c. Processes a metadata event whose "kernspan" argument has been parsed. */
void reimport_add_record(Reimport *reimport, const JsonEvent *event);

/* reimport_args.c. For a key that is absent or has the wrong type, the getters return NULL, UNKNOWN, false
 * or NO_NAME. */
void reimport_parse_args(ReimportArgs *args, const JsonBatch *batch, const JsonEvent *event,
                         const ImportLimits *limits);
const JsonValue *reimport_find(const ReimportArgs *args, const char *key);
int64_t reimport_integer(const ReimportArgs *args, const char *key);
bool reimport_flag(const ReimportArgs *args, const char *key);
NameId reimport_name(ReimportArgs *args, const char *key, Names *names);

/* Sets the fields of `record` that the argument has. Returns whether there were any. */
bool reimport_attributes(ReimportArgs *args, const Attribute attributes[], void *record, Trace *trace);
