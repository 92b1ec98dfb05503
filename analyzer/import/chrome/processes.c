/* Surveys the processes of a document: what each does, and where its events lie in the file. */
#include "import/chrome/merged.h"

#include "base/sorted.h"

#include <stdlib.h>

bool merged_is_possible(const Builder *builder)
{
    const Pids *devices = &builder->device_processes;
    if (builder->processes.pids.count > 1 || builder->has_stale_threads)
        return true;
    for (size_t i = 1; i < devices->pids.count; i++)
        if (builder_rank_label(builder, devices->pids.items[i]).key !=
            builder_rank_label(builder, devices->pids.items[i - 1]).key)
            return true;
    return false;
}

int merged_pid_order(const Builder *builder, int64_t left, int64_t right)
{
    return strverscmp(builder_identity_text(builder, left), builder_identity_text(builder, right))
               ?: value_order(&left, &right);
}

static int by_pid(const void *left, const void *right, void *context)
{
    const Builder *builder = context;
    const int64_t *pids = builder->processes.pids.items;
    return merged_pid_order(builder, pids[*(const uint32_t *)left], pids[*(const uint32_t *)right]);
}

void merged_sort_by_pid(const Merged *merged, uint32_t processes[], size_t count)
{
    if (count > 1)
        qsort_r(processes, count, sizeof *processes, by_pid, merged->builder);
}

uint32_t merged_add_process(Merged *merged, int64_t pid)
{
    uint32_t index = pids_index(&merged->builder->processes, pid);
    if (index == merged->processes.count)
        *array_push(&merged->processes) = (Process){
            .label = builder_rank_label(merged->builder, pid), .first_event = NONE, .last_event = NONE};
    return index;
}

/* If no call has a name that is known, any call may be a launch. */
static bool *find_launch_names(const Trace *trace)
{
    size_t count = names_limit(&trace->names);
    bool *is_call = memory_zeroed(count, sizeof *is_call), *launches = memory_zeroed(count, sizeof *launches),
         any = false;
    ARRAY_FOR_EACH (event, &trace->host)
        is_call[event->name] |= event->type == EVENT_RUNTIME;
    for (NameId name = 0; name < count; name++)
        any |= launches[name] = is_call[name] && name_suggests_launch(names_text(&trace->names, name));
    free(any ? is_call : launches);
    return any ? launches : is_call;
}

/* The backward ranges that mark_backward() adds are not where their operators are, so they have no place. */
static void survey_event(Merged *merged, uint32_t index)
{
    const HostEvent *event = &merged->trace->host.items[index];
    Process *process = &merged->processes.items[merged_process_of(merged, index)];
    process->launches |= merged_is_launch(merged, event);
    process->trains |=
        event->type == EVENT_STEP || event->type == EVENT_OPTIMIZATION || event->type == EVENT_COMMUNICATION;
    process->computes |= event->type == EVENT_OPERATOR;
    if (event->type == EVENT_BACKWARD)
        return;
    process->first_event = value_min(process->first_event, index);
    process->last_event = index;
}

static void find_blocks(Merged *merged)
{
    uint32_t end = 0;
    for (size_t i = 0; i < merged->trace->host.count; i++) {
        uint32_t index = merged_process_of(merged, i);
        const Process *process = &merged->processes.items[index];
        if (!process->launches || process->first_event != i)
            continue;
        if (i < end) {
            merged->blocks.count = 0;
            return;
        }
        *array_push(&merged->blocks) = index;
        end = process->last_event;
    }
}

uint32_t merged_block_before(const Merged *merged, uint32_t host_events_before)
{
    size_t low =
        PARTITION_POINT(at, 0, merged->blocks.count,
                        merged->processes.items[merged->blocks.items[at]].first_event < host_events_before);
    return low ? merged->blocks.items[low - 1] : NONE;
}

Merged merged_survey(Builder *builder)
{
    Merged merged = {builder, builder->trace, .launch_names = find_launch_names(builder->trace)};
    for (size_t i = 0; i < builder->processes.pids.count; i++)
        merged_add_process(&merged, builder->processes.pids.items[i]);
    for (size_t i = 0; i < merged.trace->host.count; i++)
        survey_event(&merged, i);
    for (size_t i = 0; i < merged.processes.count; i++)
        if (merged.processes.items[i].launches)
            *array_push(&merged.callers) = i;
    merged_sort_by_pid(&merged, merged.callers.items, merged.callers.count);
    find_blocks(&merged);
    return merged;
}

void merged_free(Merged *merged)
{
    array_free(&merged->processes);
    array_free(&merged->callers);
    array_free(&merged->blocks);
    free(merged->launch_names);
}
