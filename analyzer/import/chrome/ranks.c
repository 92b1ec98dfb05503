/* Decides which processes of a document are ranks, and which only help one, as a DataLoader's workers do. */
#include "import/chrome/merged.h"

#include <stdlib.h>

typedef struct {
    Merged *merged;
    bool *runs_kernels;        /* for each process */
    Destination *destinations; /* for each process; its rank is NONE until it is known */
    ARRAY(uint32_t) leaders;   /* the main process of each rank */
    IdMap labelled;            /* from the key of a label to a rank */
} Ranks;

static int64_t pid_of(const Ranks *ranks, uint32_t process)
{
    return ranks->merged->builder->processes.pids.items[process];
}

static bool *find_kernel_runners(const Merged *merged)
{
    const Trace *trace = merged->trace;
    bool *runs = memory_zeroed(merged->processes.count, sizeof *runs);
    ARRAY_FOR_EACH (event, &trace->device)
        runs[trace->streams.items[event->stream].process] |= event->type == EVENT_KERNEL;
    return runs;
}

/* What the processes of the document do, taken together. */
typedef struct {
    bool any_kernels, any_training, training_with_launches;
} Job;

static Job job_of(const Ranks *ranks)
{
    Job job = {0};
    for (size_t i = 0; i < ranks->merged->processes.count; i++) {
        const Process *process = &ranks->merged->processes.items[i];
        job.any_kernels |= ranks->runs_kernels[i];
        job.any_training |= process->trains;
        job.training_with_launches |= process->trains && process->launches;
    }
    return job;
}

/* If one process has the steps and another the kernels, they are two halves of one rank. Kineto gives the
 * label "CPU" to the process that it runs in. */
static bool does_work_of_rank(const Ranks *ranks, Job job, uint32_t index)
{
    const Builder *builder = ranks->merged->builder;
    const Process *process = &ranks->merged->processes.items[index];
    if (process->trains && (job.training_with_launches || !job.any_kernels))
        return true;
    if (name_suggests_data_loader(builder_process_name(builder, pid_of(ranks, index))))
        return false;
    if (job.any_kernels || job.any_training)
        return ranks->runs_kernels[index];
    return process->computes && strcmp(builder_process_label(builder, pid_of(ranks, index)), "CPU") == 0;
}

static void add_leader(Ranks *ranks, uint32_t process)
{
    *array_push(&ranks->leaders) = process;
    *id_map_at(&ranks->labelled, ranks->merged->processes.items[process].label.key, 0) = 0;
}

/* A label that no working process has still makes a rank, but not beside working processes without labels:
 * it may be the name of one of their devices. */
static void find_leaders(Ranks *ranks)
{
    const Merged *merged = ranks->merged;
    Job job = job_of(ranks);
    for (size_t i = 0; i < merged->processes.count; i++)
        if (does_work_of_rank(ranks, job, i))
            add_leader(ranks, i);
    if (id_map_get(&ranks->labelled, UNKNOWN, 0) != NONE)
        return;
    for (size_t i = 0; i < merged->processes.count; i++) {
        const Process *process = &merged->processes.items[i];
        if (process->label.key != UNKNOWN && process->first_event != NONE &&
            id_map_get(&ranks->labelled, process->label.key, 0) == NONE)
            add_leader(ranks, i);
    }
}

static int by_label_and_pid(const void *left, const void *right, void *context)
{
    const Ranks *ranks = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const Process *processes = ranks->merged->processes.items;
    return value_order(&processes[a].label.key, &processes[b].label.key)
               ?: merged_pid_order(ranks->merged->builder, pid_of(ranks, a), pid_of(ranks, b));
}

/* A helper belongs to the rank that has its label, or among whose events it lies. Otherwise it belongs to the
 * rank with the last pid before its own, because a process is younger than its parent. */
static uint32_t rank_of_helper(const Ranks *ranks, uint32_t index, uint32_t previous_rank)
{
    const Merged *merged = ranks->merged;
    const Process *helper = &merged->processes.items[index];
    uint32_t labelled =
        helper->label.key == UNKNOWN ? NONE : id_map_get(&ranks->labelled, helper->label.key, 0);
    if (labelled != NONE)
        return labelled;
    uint32_t block = merged_block_before(merged, helper->first_event);
    bool is_inside = block != NONE && helper->first_event < merged->processes.items[block].last_event;
    return is_inside && ranks->destinations[block].rank != NONE ? ranks->destinations[block].rank
                                                                : previous_rank;
}

static void place_processes(Ranks *ranks)
{
    size_t count = ranks->merged->processes.count;
    uint32_t *order = memory_new(count, sizeof *order),
             *helpers = memory_zeroed(ranks->leaders.count, sizeof *helpers);
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
        ranks->destinations[i].rank = NONE;
    }
    for (size_t rank = 0; rank < ranks->leaders.count; rank++) {
        ranks->destinations[ranks->leaders.items[rank]] = (Destination){rank, 0};
        *id_map_at(&ranks->labelled, ranks->merged->processes.items[ranks->leaders.items[rank]].label.key,
                   0) = rank;
    }
    merged_sort_by_pid(ranks->merged, order, count);
    for (uint32_t i = 0, previous_rank = 0; i < count; i++) {
        Destination *destination = &ranks->destinations[order[i]];
        if (destination->rank != NONE) {
            previous_rank = destination->rank;
            continue;
        }
        destination->rank = rank_of_helper(ranks, order[i], previous_rank);
        destination->number = ++helpers[destination->rank];
    }
    free(order);
    free(helpers);
}

/* The labels give the ranks their numbers only if each has one, and no two are equal. */
static bool labels_give_numbers(const Ranks *ranks)
{
    IdMap numbers = {0};
    ARRAY_FOR_EACH (leader, &ranks->leaders)
        if (ranks->merged->processes.items[*leader].label.number != UNKNOWN)
            id_map_at(&numbers, ranks->merged->processes.items[*leader].label.number, 0);
    bool all_differ = numbers.count == ranks->leaders.count;
    id_map_free(&numbers);
    return all_differ;
}

/* The rank in the document's header is that of only one of the merged traces. */
static void make_traces(const Ranks *ranks, TraceList *traces)
{
    const Merged *merged = ranks->merged;
    size_t first = traces->count, count = ranks->leaders.count;
    bool numbered = labels_give_numbers(ranks);
    ARRAY_FOR_EACH (leader, &ranks->leaders) {
        Trace *trace = *array_push(traces) = trace_new();
        trace->rank = count == 1 ? merged->trace->rank
                      : numbered ? merged->processes.items[*leader].label.number
                                 : UNKNOWN;
    }
    split_trace(merged->trace, ranks->destinations, traces->items + first, count);
}

static void keep_as_one_rank(Ranks *ranks)
{
    uint32_t caller = ranks->merged->builder->calling_process;
    ranks->leaders.count = 0;
    *array_push(&ranks->leaders) = ranks->merged->callers.count ? ranks->merged->callers.items[0]
                                   : caller == NONE             ? 0
                                                                : caller;
}

bool ranks_split(Merged *merged, TraceList *traces)
{
    Builder *builder = merged->builder;
    if (merged->processes.count == 0)
        return false;
    Ranks ranks = {.merged = merged,
                   .runs_kernels = find_kernel_runners(merged),
                   .destinations = memory_new(merged->processes.count, sizeof(Destination))};
    if (!builder->is_one_process)
        find_leaders(&ranks);
    builder->has_too_many_ranks = ranks.leaders.count > MOST_RANKS_IN_A_FILE;
    if (ranks.leaders.count < 2 || builder->has_too_many_ranks)
        keep_as_one_rank(&ranks);
    qsort_r(ranks.leaders.items, ranks.leaders.count, sizeof(uint32_t), by_label_and_pid, &ranks);
    bool splits = ranks.leaders.count > 1 || builder->has_stale_threads;
    if (splits) {
        place_processes(&ranks);
        make_traces(&ranks, traces);
    }
    free(ranks.runs_kernels);
    free(ranks.destinations);
    array_free(&ranks.leaders);
    id_map_free(&ranks.labelled);
    return splits;
}
