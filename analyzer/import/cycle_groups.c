/* Groups the files that seem to be the profiler cycles of one worker, from their previews alone. cycles.c
 * checks each group against the whole traces.
 *
 * Files are sorted by their owner, which is the stated rank, or else the worker in the name, or else the
 * process, and then by time. An owner's files are one group if each continues the one before it. Following in
 * time is not enough for that, because every run in a container has the same process id. With the same pid in
 * all of these:
 *
 *     earlier file    steps   later file       steps
 *     first.json      2, 3    second.json      6, 7    cycles: the steps go on
 *     epoch_0.json    0, 1    epoch_1.json     0, 1    cycles, unless PyTorch's event counter starts again
 *     before.json     2, 3    after.json       2, 3    separate runs
 *
 * If one file does not continue the one before it, the owner is really several workers or runs, and their
 * files may alternate. Then only files of one series, such as "a/trace_4.json" and "a/trace_8.json", join. */
#include "base/hash.h"
#include "import/found_files.h"

#include <stdlib.h>

typedef struct {
    uint64_t key;
    FoundFile *file;
} Candidate;

typedef ARRAY(Candidate) Candidates;

static int by_key_and_time(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    int order = value_order(&a->file->preview.process.time.start_ns, &b->file->preview.process.time.start_ns);
    return order ? order : (a->file > b->file) - (a->file < b->file);
}

static bool is_candidate(const FoundFile *file)
{
    const ProcessPreview *process = &file->preview.process;
    return file->role == FILE_READ && file->preview.kind == PREVIEW_TRACE &&
           (process->rank != UNKNOWN || process->pid != UNKNOWN || file->name.worker);
}

static uint64_t key_of(uint64_t first, uint64_t second, uint64_t third)
{
    return hash_bytes((uint64_t[]){first, second, third}, 3 * sizeof first);
}

static uint64_t owner_of(const FoundFile *file)
{
    const ProcessPreview *process = &file->preview.process;
    if (process->rank != UNKNOWN)
        return key_of(file->name.labels, process->rank, UNKNOWN);
    return file->name.worker ? file->name.worker : key_of(file->name.labels, process->host, process->pid);
}

/* A cycle without events, such as one that was cut short, shows no pid. */
static bool is_same_process(const FoundFile *a, const FoundFile *b)
{
    const ProcessPreview *one = &a->preview.process, *other = &b->preview.process;
    return one->pid == UNKNOWN || other->pid == UNKNOWN ||
           (one->pid == other->pid && one->host == other->host);
}

static bool continues(const FoundFile *earlier, const FoundFile *later)
{
    const ProcessPreview *a = &earlier->preview.process, *b = &later->preview.process;
    if (b->time.start_ns < a->time.end_ns)
        return false;
    if (earlier->name.worker && earlier->name.worker == later->name.worker && is_same_process(earlier, later))
        return true;
    bool has_steps = a->last_step != UNKNOWN && b->first_step != UNKNOWN;
    if (has_steps && b->first_step > a->last_step)
        return true;
    if (!is_same_process(earlier, later))
        return false;
    bool has_counter = a->counter > 0 && b->counter > 0, counts_on = has_counter && b->counter > a->counter;
    return earlier->name.pattern == later->name.pattern ? counts_on || !has_counter : counts_on && !has_steps;
}

/* The number of candidates from the first on that have its key. */
static size_t count_with_key(const Candidate *first, const Candidate *end)
{
    size_t count = 1;
    while (first + count < end && first[count].key == first->key)
        count++;
    return count;
}

static bool all_continue(const Candidate group[], size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (!continues(group[i - 1].file, group[i].file))
            return false;
    return true;
}

static void link_group(FoundFiles *files, const Candidate group[], size_t count)
{
    for (size_t i = 1; i < count; i++) {
        FoundFile *earlier = group[i - 1].file, *later = group[i].file;
        if (group[i - 1].key != group[i].key || !continues(earlier, later))
            continue;
        if (earlier->first_cycle == NONE)
            earlier->first_cycle = earlier - files->items;
        earlier->next_cycle = later - files->items;
        later->first_cycle = earlier->first_cycle;
    }
}

static void sort_by_series(Candidate group[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        group[i].key = key_of(group[i].file->name.series, group[i].file->preview.process.host,
                              group[i].file->preview.process.pid);
    qsort(group, count, sizeof *group, by_key_and_time);
}

void cycle_groups_link(FoundFiles *files)
{
    Candidates candidates = {0};
    ARRAY_FOR_EACH (file, files)
        if (is_candidate(file))
            *array_push(&candidates) = (Candidate){owner_of(file), file};
    if (candidates.count)
        qsort(candidates.items, candidates.count, sizeof(Candidate), by_key_and_time);
    for (size_t first = 0, count; first < candidates.count; first += count) {
        Candidate *group = &candidates.items[first];
        count = count_with_key(group, candidates.items + candidates.count);
        if (!all_continue(group, count))
            sort_by_series(group, count);
        link_group(files, group, count);
    }
    array_free(&candidates);
}
