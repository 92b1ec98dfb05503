/* Turns a file's device records into device events. */
#pragma once

#include "import/native/file_import.h"

typedef struct {
    FileImport *import;
    DeviceEvents events; /* moved here from the trace until device_parser_free() */
    LookupCache cache;

    /* The first index of copy_names is whether the copy is pageable. */
    NameId copy_names[2][DIRECTION_COUNT], memset_name;
    uint64_t last_ns;
    int64_t skipped;

    /* In these links, host_event is an index into `nodes`, which holds the ids of graph nodes.
     * host_parser_link() replaces it with the call that was captured. */
    ARRAY(CaptureLink) captures;
    ARRAY(uint64_t) nodes;
    IdMap node_index;
} DeviceParser;

DeviceParser *device_parser_new(FileImport *import);
void device_parser_read(DeviceParser *parser, Records *records);

/* Moves the events back into the trace, and frees the parser. */
void device_parser_free(DeviceParser *parser);

static inline Direction direction_from_record(uint32_t recorded)
{
    static const Direction directions[] = {[KSPAN_H2D] = DIRECTION_H2D,
                                           [KSPAN_D2H] = DIRECTION_D2H,
                                           [KSPAN_D2D] = DIRECTION_D2D,
                                           [KSPAN_P2P] = DIRECTION_P2P,
                                           [KSPAN_H2H] = DIRECTION_H2H};
    return recorded < COUNT_OF(directions) ? directions[recorded] : DIRECTION_UNKNOWN;
}

static inline int64_t bytes_from_record(uint64_t recorded)
{
    return recorded <= INT64_MAX ? (int64_t)recorded : UNKNOWN;
}
