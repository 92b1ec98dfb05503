/* native_group() decides which of a run's processes make up each rank. It uses union-find: each process
 * starts as a rank of its own, and ranks are then joined. For example:
 *
 *     pid  parent  used a device
 *     5    1       no               a launcher: it joins its first child, pid 10
 *     10   5       yes              the first rank
 *     20   5       yes              the second rank
 *     30   20      no               a helper: it joins its parent, pid 20 */
#include "import/native/file.h"
#include "import/native/native.h"

#include <stdlib.h>

typedef struct {
    const char *path;
    KspanFile header;
    uint64_t bytes;

    /* The union-find parent: another process of the same rank, or itself if it is the rank's first. */
    uint32_t leader;
} Process;

typedef ARRAY(Process) Processes;

static bool used_device(const Process *process)
{
    return process->header.flags & KSPAN_FILE_USED_DEVICE;
}

static uint32_t leader_of(Processes *processes, uint32_t index)
{
    while (processes->items[index].leader != index) {
        Process *process = &processes->items[index];
        index = process->leader = processes->items[process->leader].leader;
    }
    return index;
}

/* The earlier process becomes the leader, so ranks keep the order that by_rank() gives to their first
 * processes. */
static void join(Processes *processes, uint32_t one, uint32_t other)
{
    one = leader_of(processes, one);
    other = leader_of(processes, other);
    processes->items[one > other ? one : other].leader = one < other ? one : other;
}

#define COMPARE(a, b)                                                                                        \
    if ((a) != (b))                                                                                          \
    return (a) < (b) ? -1 : 1

/* Sorts by the launcher's rank. Within a rank, the process that used the device comes first. */
static int by_rank(const void *left, const void *right)
{
    const Process *a = left, *b = right;
    COMPARE((uint32_t)a->header.rank, (uint32_t)b->header.rank);
    COMPARE(!used_device(a), !used_device(b));
    COMPARE(a->header.state == KSPAN_REPLACED, b->header.state == KSPAN_REPLACED);
    COMPARE(a->header.flags & KSPAN_FILE_FORKED, b->header.flags & KSPAN_FILE_FORKED);
    COMPARE(a->header.run_start_unix_ns, b->header.run_start_unix_ns);
    COMPARE(a->header.pid, b->header.pid);
    COMPARE(a->header.start_ns, b->header.start_ns);
    return strcmp(a->path, b->path);
}

/* Joins the files that have the same launcher rank, and those of one process that called exec. A process
 * is identified by its run's start and its pid, because pids repeat across machines. */
static void join_same_rank_or_pid(Processes *processes, IdMap *by_pid)
{
    for (uint32_t i = 0; i < processes->count; i++) {
        const KspanFile *header = &processes->items[i].header;
        if (i > 0 && header->rank >= 0 && header->rank == processes->items[i - 1].header.rank)
            join(processes, i, i - 1);
        uint32_t *first = id_map_at(by_pid, header->run_start_unix_ns, header->pid);
        if (*first == NONE)
            *first = i;
        else if (header->rank < 0)
            join(processes, i, *first);
    }
}

/* A process that has no rank and did not use a device is a helper, and joins its parent. If its parent was
 * not recorded, it is a launcher, and the second pass joins it to its first child that is not a helper. */
static void join_helpers(Processes *processes, const IdMap *by_pid)
{
    for (int launchers = 0; launchers <= 1; launchers++) {
        for (uint32_t i = 0; i < processes->count; i++) {
            const KspanFile *header = &processes->items[i].header;
            uint32_t parent = id_map_get(by_pid, header->run_start_unix_ns, header->parent_pid);
            if (parent == NONE)
                continue;
            const Process *leader = &processes->items[leader_of(processes, launchers ? parent : i)];
            if (leader->header.rank < 0 && !used_device(leader))
                join(processes, i, parent);
        }
    }
}

static void add_sources(Processes *processes, SourceList *sources)
{
    size_t *source_of = memory_new(processes->count, sizeof *source_of);
    for (uint32_t i = 0; i < processes->count; i++) {
        uint32_t leader = leader_of(processes, i);
        if (leader == i) {
            source_of[i] = sources->count;
            *array_push(sources) = (Source){.native = true, .rank = UNKNOWN};
        }
        const Process *process = &processes->items[i];
        Source *source = &sources->items[source_of[leader]];
        *array_push(&source->paths) = memory_copy_text(process->path, strlen(process->path));
        source->file_bytes += process->bytes;
    }
    free(source_of);
}

void native_group(const NativeMember members[], size_t count, SourceList *sources)
{
    if (count == 0)
        return;
    Processes processes = {0};
    for (size_t i = 0; i < count; i++) {
        Process *process = array_push(&processes);
        *process =
            (Process){.path = members[i].path, .header = *members[i].header, .bytes = members[i].bytes};
        process->header.rank = launcher_rank(&process->header);
    }
    qsort(processes.items, processes.count, sizeof(Process), by_rank);
    for (uint32_t i = 0; i < processes.count; i++)
        processes.items[i].leader = i;
    IdMap by_pid = {0};
    join_same_rank_or_pid(&processes, &by_pid);
    join_helpers(&processes, &by_pid);
    add_sources(&processes, sources);
    id_map_free(&by_pid);
    array_free(&processes);
}
