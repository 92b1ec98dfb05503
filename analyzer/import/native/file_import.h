/* The state that the parts of the importer share while they read one process's file.
 *
 * Definitions (names, stacks, signatures) are read first. Then two parsers run at the same time: the host
 * parser makes host and memory events, and the device parser makes device events. Only the host parser may
 * change the trace's names, threads, details, stacks and memory events. Both add streams and launch
 * shapes, so those go through a lock, with a LookupCache in front of it. Events are linked to each other
 * last, in links.c. */
#pragma once

#include "import/import.h"
#include "import/native/file.h"
#include "import/native/framework.h"
#include "import/native/python.h"
#include "import/native/stacks.h"
#include "import/native/windows.h"

#include <pthread.h>

typedef __typeof__(((Trace *)NULL)->host) HostEvents;
typedef __typeof__(((Trace *)NULL)->device) DeviceEvents;

typedef struct FileImport {
    Trace *trace;
    const NativeFile *file;
    uint32_t process;
    /* The process is not its rank's first and did not use a device, like a DataLoader's worker. */
    bool helper;

    /* The offset is added to each time in the file. A time at or above the limit is invalid. */
    uint64_t clock_offset_ns, time_limit_ns;

    /* The times from which --keep-last has overwritten nothing, in the file's clock. The last range has no
     * end, and starts at kept_from_ns. The others are the stretches of --keep-slow. */
    RangeSet kept;
    uint64_t kept_from_ns;
    ARRAY(KspanHeld) held;
    ARRAY(KspanSaved) saved;
    RangeSet recorded; /* its windows, as far as they are kept; recorded_part.c sets it */
    size_t first_memory_event;

    ARRAY(NameId) names; /* indexed by the file's name ids */
    NameId unknown_name;
    RecordedStacks stacks;
    FrameworkImport framework;
    PythonImport python;
    ARRAY(Stream) default_streams;
    WindowChanges window_changes;
    int64_t last_ns;     /* the last time at which the process was seen alive; links.c sets it */
    size_t first_detail; /* The details from this index on belong to this process. */
    pthread_mutex_t lookup_lock;
} FileImport;

static inline NameId file_import_name(const FileImport *import, uint32_t id)
{
    return id < import->names.count ? import->names.items[id] : import->unknown_name;
}

/* Whether any of this time is kept. An end of 0 stands for an event that has not ended. */
static inline bool file_import_keeps(const FileImport *import, uint64_t start_ns, uint64_t end_ns)
{
    return end_ns - 1 >= import->kept_from_ns ||
           (import->kept.count > 1 && start_ns <= end_ns &&
            range_set_within(&import->kept, (int64_t)start_ns - (start_ns == end_ns), (int64_t)end_ns) > 0);
}

/* Processes one record of a definitions piece. Returns false if it is malformed. */
bool file_import_define(FileImport *import, const KspanHead *head);

/* Fills in the trace's RunInfo, notes and health counters from the file's header. */
void file_import_describe_run(FileImport *import);

enum {
    CACHED_STREAMS = 64,
    CACHED_SHAPES = 4096
};

/* One parser's cache of the trace's streams and launch shapes. A zeroed cache is empty. */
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
} LookupCache;

/* These take the lock. Call them through lookup_stream() and lookup_shape(). */
uint32_t file_import_add_stream(FileImport *import, int32_t device, int64_t id);
uint32_t file_import_add_shape(FileImport *import, const KspanShape *shape, int32_t registers);

static inline size_t lookup_slot(uint64_t key, size_t slots)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - __builtin_ctzll(slots));
}

static inline uint32_t lookup_stream(LookupCache *cache, FileImport *import, int32_t device, int64_t id)
{
    __auto_type slot = &cache->streams[lookup_slot(id ^ (uint64_t)device << 48, CACHED_STREAMS)];
    if (!slot->index_plus_one || slot->id != id || slot->device != device)
        *slot = (__typeof__(*slot)){id, device, file_import_add_stream(import, device, id) + 1};
    return slot->index_plus_one - 1;
}

/* `registers` is 0 if not known. */
static inline uint32_t lookup_shape(LookupCache *cache, FileImport *import, const KspanShape *shape,
                                    uint16_t registers)
{
    uint64_t grid, block, rest = (uint64_t)registers << 32 | shape->dynamic_shared_bytes;
    memcpy(&grid, shape, sizeof grid);
    memcpy(&block, (const char *)shape + sizeof grid, sizeof block);
    uint64_t mixed = grid + block * 0x10003 + rest * 0x100000007;
    __auto_type slot = &cache->shapes[lookup_slot(mixed, CACHED_SHAPES)];
    if (!slot->index_plus_one || slot->key[0] != grid || slot->key[1] != block || slot->key[2] != rest)
        *slot = (__typeof__(*slot)){{grid, block, rest}, file_import_add_shape(import, shape, registers) + 1};
    return slot->index_plus_one - 1;
}
