/* The state that the parts of the reader of xplane.pb share. The file is an XSpace message, as OpenXLA's
 * xplane.proto defines it. */
#pragma once

#include "import/limits.h"
#include "import/xla/id_table.h"
#include "import/xla/wire.h"
#include "import/xla/xla.h"

/* The plane that says when the recording started. */
#define XPLANE_ENVIRONMENT "Task Environment"

/* The fields that are read, by message. */
enum {
    XSPACE_PLANE = WIRE_BYTES(1),
    XSPACE_ERROR = WIRE_BYTES(2),
    XSPACE_WARNING = WIRE_BYTES(3),
    XSPACE_HOSTNAME = WIRE_BYTES(4),

    XPLANE_NAME = WIRE_BYTES(2),
    XPLANE_LINE = WIRE_BYTES(3),
    XPLANE_EVENT_METADATA = WIRE_BYTES(4),
    XPLANE_STAT_METADATA = WIRE_BYTES(5),
    XPLANE_STAT = WIRE_BYTES(6),

    XENTRY_KEY = WIRE_NUMBER(1),
    XENTRY_VALUE = WIRE_BYTES(2),

    XMETADATA_NAME = WIRE_BYTES(2),
    XMETADATA_DISPLAY_NAME = WIRE_BYTES(4),
    XMETADATA_STAT = WIRE_BYTES(5),

    XLINE_ID = WIRE_NUMBER(1),
    XLINE_NAME = WIRE_BYTES(2),
    XLINE_TIMESTAMP_NS = WIRE_NUMBER(3),
    XLINE_EVENT = WIRE_BYTES(4),
    XLINE_DISPLAY_ID = WIRE_NUMBER(10),

    XEVENT_METADATA_ID = WIRE_NUMBER(1),
    XEVENT_OFFSET_PS = WIRE_NUMBER(2),
    XEVENT_DURATION_PS = WIRE_NUMBER(3),
    XEVENT_STAT = WIRE_BYTES(4),
    XEVENT_OCCURRENCES = WIRE_NUMBER(5),

    XSTAT_METADATA_ID = WIRE_NUMBER(1),
    XSTAT_UNSIGNED = WIRE_NUMBER(3),
    XSTAT_SIGNED = WIRE_NUMBER(4),
    XSTAT_TEXT = WIRE_BYTES(5),
    XSTAT_REFERENCE = WIRE_NUMBER(7)
};

/* The file as a whole. After the first problem, `failed` is set and reading stops soon. */
typedef struct {
    Wire bytes;
    const ImportLimits *limits;
    Error *error;
    bool failed;
    int64_t events, metadata_entries, repaired_strings;
    ARRAY(char) text; /* the result of xplane_text() */
} XplaneFile;

/* One host's part of the file, which becomes a rank. */
typedef struct {
    Trace *trace;
    XlaBuilder *builder;
    int64_t start_ns; /* the wall-clock time at which the recording started, or 0 */
} XplaneHost;

typedef struct {
    Wire message;
    uint32_t converted; /* for an event's metadata an index into `events`, and for a stat's a word; or NONE */
    uint8_t stat;       /* XlaStat + 1, or 0 if it has not been looked up */
} XplaneEntry;

/* A plane's metadata by id. */
typedef struct {
    ARRAY(XplaneEntry) entries;
    IdTable indexes;
} XplaneTable;

/* An entry is converted when an event first uses it, because most of a plane's metadata is of no use here. */
typedef struct {
    XplaneFile *file;
    XplaneHost *host;
    XplaneTable of_events, of_stats;
    ARRAY(XlaEvent) events; /* what the events with one metadata id have in common */
} XplaneMetadata;

typedef struct {
    uint64_t id;
    WireField value; /* Its tag is 0 if the stat has no value of a type that is read. */
} XplaneStat;

/* xplane_file.c */

/* Sets the error for a message whose field at `rest` cannot be read. `what` is like "an event". */
void xplane_refuse_field(XplaneFile *file, Wire rest, const char *what);

/* Sets the error for an exceeded limit at a place in the file. */
void xplane_refuse_size(XplaneFile *file, const uint8_t *at, Limit limit);

/* Returns the bytes as valid UTF-8. The result is valid until the next call. */
const char *xplane_text(XplaneFile *file, Wire bytes);

/* Returns the last field of a message that has this tag, as protocol buffers require, or a zeroed one. */
WireField xplane_find(XplaneFile *file, Wire message, uint64_t tag, const char *what);

/* Call it after the loop over a message's fields. */
static inline void xplane_expect_end(XplaneFile *file, Wire rest, const char *what)
{
    if (__builtin_expect(rest.at != rest.end, 0))
        xplane_refuse_field(file, rest, what);
}

/* xplane_events.c */
void xplane_metadata_read(XplaneMetadata *metadata, Wire plane);
void xplane_metadata_free(XplaneMetadata *metadata);

XplaneStat xplane_stat(XplaneFile *file, Wire message);

/* The name of a stat, and the value of a stat. Each is NO_NAME if there is no such text. */
XlaWord xplane_stat_word(XplaneMetadata *metadata, uint64_t id);
XlaWord xplane_value_word(XplaneMetadata *metadata, const WireField *value);

/* Converts the events of a line. `start_ns` is the time that their offsets count from. */
void xplane_read_events(XplaneMetadata *metadata, Wire line, XlaLine *target, int64_t start_ns);

/* xplane_plane.c */
void xplane_read_plane(XplaneFile *file, XplaneHost *host, XlaPlane kind, Wire plane);

/* xplane_space.c. `was_cut` says that the compressed data ended early. */
ImportResult xplane_read_space(XplaneFile file, bool was_cut, TraceList *traces);
