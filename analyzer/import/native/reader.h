/* What the parts of the importer share while one process's file is read.
 *
 * Definitions are read first. Then two lanes run at once, each taking its pieces in order: one makes host
 * events, the other device events. The trace's names, threads, details and memory events belong to the host
 * lane; streams and launch shapes are reached through a Lookups. What ties events together is settled last.
 */
#pragma once

#include "import/import.h"
#include "import/native/file.h"
#include "import/native/framework.h"
#include "import/native/stacks.h"

#include <pthread.h>

typedef __typeof__(((Trace *)NULL)->host) HostEvents;
typedef __typeof__(((Trace *)NULL)->device) DeviceEvents;

typedef struct Reader {
    Trace *trace;
    const NativeFile *file;
    uint32_t process;
    bool helper;

    /* Added to the file's times, which must be below the limit. */
    uint64_t clock_offset_ns, time_limit_ns;

    ARRAY(NameId) names; /* by the file's ids */
    NameId unknown_name;
    Stacks stacks;
    FrameworkReader framework;
    size_t first_detail; /* The details from this index on belong to this process. */
    pthread_mutex_t lookup_lock;
} Reader;

static inline NameId reader_name(const Reader *reader, uint32_t id)
{
    return id < reader->names.count ? reader->names.items[id] : reader->unknown_name;
}

/* Takes in a record of a definitions piece. False if it is malformed. */
bool reader_define(Reader *reader, const KspanHead *head);

/* Fills in the run's facts, notes and health from the file's header. */
void reader_describe_run(Reader *reader);

/* A lane's cache of the trace's streams and launch shapes. Empty when zeroed. */
enum {
    CACHED_STREAMS = 64,
    CACHED_SHAPES = 4096
};

typedef struct {
    struct {
        int64_t id;
        int32_t device;
        uint32_t index_plus_one;
    } streams[CACHED_STREAMS];
    struct {
        uint64_t key[3];
        uint32_t index_plus_one;
    } shapes[CACHED_SHAPES];
} Lookups;

uint32_t reader_add_stream(Reader *reader, int32_t device, int64_t id);
uint32_t reader_add_shape(Reader *reader, const KspanShape *shape, int32_t registers);

static inline size_t lookup_slot(uint64_t key, size_t slots)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - __builtin_ctzll(slots));
}

static inline uint32_t lookup_stream(Lookups *lookups, Reader *reader, int32_t device, int64_t id)
{
    __auto_type slot = &lookups->streams[lookup_slot(id ^ (uint64_t)device << 48, CACHED_STREAMS)];
    if (!slot->index_plus_one || slot->id != id || slot->device != device)
        *slot = (__typeof__(*slot)){id, device, reader_add_stream(reader, device, id) + 1};
    return slot->index_plus_one - 1;
}

/* `registers` is 0 if not known. */
static inline uint32_t lookup_shape(Lookups *lookups, Reader *reader, const KspanShape *shape,
                                    uint16_t registers)
{
    uint64_t grid, block, rest = (uint64_t)registers << 32 | shape->dynamic_shared_bytes;
    memcpy(&grid, shape, sizeof grid);
    memcpy(&block, (const char *)shape + sizeof grid, sizeof block);
    uint64_t mixed = grid + block * 0x10003 + rest * 0x100000007;
    __auto_type slot = &lookups->shapes[lookup_slot(mixed, CACHED_SHAPES)];
    if (!slot->index_plus_one || slot->key[0] != grid || slot->key[1] != block || slot->key[2] != rest)
        *slot = (__typeof__(*slot)){{grid, block, rest}, reader_add_shape(reader, shape, registers) + 1};
    return slot->index_plus_one - 1;
}
