/* native_group(): which of a run's processes make up each rank. */
#include "import/native/file.h"
#include "import/native/native.h"

#include <stdlib.h>

typedef struct {
    const char *path;
    KspanFile header;
    uint64_t bytes;
    uint32_t leader; /* a process of the same rank; itself for one of each rank */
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

/* The earlier process leads, so that a rank's place is that of its first in the order below. */
static void join(Processes *processes, uint32_t one, uint32_t other)
{
    one = leader_of(processes, one);
    other = leader_of(processes, other);
    processes->items[one > other ? one : other].leader = one < other ? one : other;
}

#define COMPARE(a, b)                                                                                        \
    if ((a) != (b))                                                                                          \
    return (a) < (b) ? -1 : 1

/* By rank; and within one, the process that did its work comes first. */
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

/* The launcher's ranks, and the programs that one process ran in turn. A process is known by its run too,
 * since ids repeat across machines. */
static void join_equals(Processes *processes, IdMap *by_pid)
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

/* A process with no rank that never called CUDA is a helper of its parent. Failing that it is a launcher, and
 * goes with its first child that is not its helper. */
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

static bool read_headers(char *const paths[], size_t count, Processes *processes, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        NativeFile file;
        if (!native_file_open(&file, paths[i], error))
            return error_prefix(error, "%s", paths[i]);
        file.header.rank = launcher_rank(&file.header);
        *array_push(processes) = (Process){.path = paths[i], .header = file.header, .bytes = file.bytes};
        native_file_close(&file);
    }
    return true;
}

static void add_sources(Processes *processes, SourceList *sources)
{
    size_t *source_of = memory_new(processes->count, sizeof *source_of);
    for (uint32_t i = 0; i < processes->count; i++) {
        uint32_t leader = leader_of(processes, i);
        if (leader == i) {
            source_of[i] = sources->count;
            *array_push(sources) = (Source){.native = true};
        }
        const Process *process = &processes->items[i];
        Source *source = &sources->items[source_of[leader]];
        *array_push(&source->paths) = memory_copy_text(process->path, strlen(process->path));
        source->file_bytes += process->bytes;
    }
    free(source_of);
}

bool native_group(char *const paths[], size_t count, SourceList *sources, Error *error)
{
    Processes processes = {0};
    bool read = read_headers(paths, count, &processes, error);
    if (read && processes.count) {
        IdMap by_pid = {0};
        qsort(processes.items, processes.count, sizeof(Process), by_rank);
        for (uint32_t i = 0; i < processes.count; i++)
            processes.items[i].leader = i;
        join_equals(&processes, &by_pid);
        join_helpers(&processes, &by_pid);
        add_sources(&processes, sources);
        id_map_free(&by_pid);
    }
    array_free(&processes);
    return read;
}
