/* Reads back what `export --to chrome` wrote. Its metadata events declare each rank and the lanes that are
 * its own. The events in those lanes say exactly what they are, in an argument named "kernspan", and need
 * none of the guesses that other producers' do. */
#pragma once

#include "import/json/batch.h"
#include "model/attributes.h"

enum {
    MOST_OWN_MEMBERS = 32
};

/* The members of one "kernspan" argument. */
typedef struct {
    JsonValue keys[MOST_OWN_MEMBERS], values[MOST_OWN_MEMBERS];
    size_t count;
    JsonText text, scratch;
} OwnArgument;

typedef struct {
    uint32_t device_event;
    int64_t capture;
} OwnCapture;

typedef struct {
    Trace *trace;
    int64_t base_ns;
    IdMap source_call_sites; /* from a "file:line" that has no call site in the file to the one made for it */
    IdMap captured_calls;
    ARRAY(OwnCapture) captures;
} OwnRank;

typedef struct {
    uint32_t rank, index; /* into its trace's threads or streams */
    bool is_stream;
} OwnLane;

/* Empty when zeroed. */
typedef struct {
    ARRAY(OwnRank) ranks;
    ARRAY(OwnLane) lanes;
    IdMap lane_index;
    OwnArgument argument;
} Own;

/* own.c. False if the event is not ours. */
bool own_add_event(Own *own, const JsonBatch *batch, const JsonEvent *event, const ImportLimits *limits);

/* Hands the traces over, if there is a list to take them, and empties it. */
void own_finish(Own *own, TraceList *traces);

/* own_records.c: takes the metadata event whose argument has been read. */
void own_add_record(Own *own, const JsonEvent *event);

/* own_argument.c. What is absent, or of another form, is NULL, UNKNOWN, false, NO_NAME or `otherwise`. */
void own_read_argument(OwnArgument *argument, const JsonBatch *batch, const JsonEvent *event,
                       const ImportLimits *limits);
const JsonValue *own_find(const OwnArgument *argument, const char *key);
int64_t own_integer(const OwnArgument *argument, const char *key);
bool own_flag(const OwnArgument *argument, const char *key);
NameId own_name(OwnArgument *argument, const char *key, Names *names);

/* Returns whether it has any. */
bool own_attributes(OwnArgument *argument, const Attribute attributes[], void *record, Trace *trace);
