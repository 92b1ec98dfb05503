#include "import/native/rank_import.h"

#include "base/text.h"
#include "import/native/scheduler.h"
#include "model/recorded_time.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NAMED_STEPS = 10
};

static bool is_same_run(const KspanFile *first, const KspanFile *header)
{
    return header->run_start_unix_ns == first->run_start_unix_ns;
}

uint64_t rank_clock_offset_ns(const KspanFile *first, const KspanFile *header)
{
    header = is_same_run(first, header) ? first : header;
    uint64_t offset_ns = header->start_unix_ns - header->start_ns;
    return offset_ns < (uint64_t)TIME_LIMIT_NS ? offset_ns : 0;
}

static int by_start(const void *left, const void *right)
{
    const KspanSaved *a = left, *b = right;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

/* A helper's ring turns more slowly than that of the process that it works for, and is cut to the same time.
 */
static void find_kept_time(RankImport *rank, FileImport *import)
{
    int64_t from_ns = value_min((int64_t)(import->file->header.kept_from_ns & INT64_MAX), TIME_LIMIT_NS - 1);
    if (import->saved.count)
        qsort(import->saved.items, import->saved.count, sizeof(KspanSaved), by_start);
    ARRAY_FOR_EACH (saved, &import->saved)
        if ((int64_t)saved->from_ns < from_ns)
            range_set_add(&import->kept, (int64_t)saved->from_ns, (int64_t)saved->to_ns);
    range_set_add(&import->kept, from_ns, TIME_LIMIT_NS);
    if (import->helper && is_same_run(&rank->first, &import->file->header))
        range_set_keep(&import->kept, &rank->kept);
    import->kept_from_ns = import->kept.items[import->kept.count - 1].start_ns;
    if (import->process > 0)
        return;
    range_set_include(&rank->kept, &import->kept);
    ARRAY_FOR_EACH (saved, &import->saved)
        *array_push(&rank->saved) = *saved;
    if (import->file->header.flags & KSPAN_FILE_LOST_SLOW_STEPS)
        trace_add_note(rank->trace,
                       "--keep-slow had no room for some slow steps; a larger --keep-last keeps more.");
}

static void add_windows(RankImport *rank, const FileImport *import)
{
    rank->has_paused |= !is_same_run(&rank->first, &import->file->header) || import->kept.count > 1;
    rank->trace->run.began_late |= import->kept_from_ns != 0;
    ARRAY_FOR_EACH (change, &import->window_changes) {
        rank->has_paused |= change->opens;
        rank->trace->run.began_late |= change->opens;
    }
    range_set_include(&rank->recorded, &import->recorded);
}

static void release(FileImport *import)
{
    array_free(&import->window_changes);
    array_free(&import->default_streams);
    array_free(&import->names);
    array_free(&import->kept);
    array_free(&import->recorded);
    array_free(&import->held);
    array_free(&import->saved);
    stacks_free(&import->stacks);
    trace_stop_sharing_details(import->trace);
}

bool rank_import_add(RankImport *rank, const NativeFile *file, WholeFile whole, const ImportOptions *options,
                     Error *error)
{
    Trace *trace = rank->trace;
    if (rank->processes == 0)
        rank->first = file->header;
    if (!is_same_run(&rank->first, &file->header))
        trace_add_note(trace, "A rank was recorded more than once into this folder; its runs are added up.");
    uint64_t offset_ns = rank_clock_offset_ns(&rank->first, &file->header);
    FileImport import = {.trace = trace,
                         .file = file,
                         .process = rank->processes,
                         .helper = rank->processes > 0 && !(file->header.flags & KSPAN_FILE_USED_DEVICE),
                         .clock_offset_ns = offset_ns,
                         .time_limit_ns = TIME_LIMIT_NS - offset_ns,
                         .first_memory_event = trace->memory.count,
                         .unknown_name = names_add(&trace->names, "(unknown)"),
                         .stacks.symbols_stored = file->packed || whole.has_symbols,
                         .framework.steps.cause = whole.step_cause,
                         .first_detail = trace->details.count,
                         .lookup_lock = PTHREAD_MUTEX_INITIALIZER};
    rank->processes++;
    file_import_describe_run(&import);
    FirstEvents first = {trace->host.count, trace->device.count};
    bool read = scheduler_read_definitions(&import, options, error);
    find_kept_time(rank, &import);
    read = read && scheduler_read_events(&import, options, error);
    framework_finish(&import, first);
    python_finish(&import, first.host);
    if (read && !import.helper)
        add_windows(rank, &import);
    release(&import);
    return read;
}

/* From the first event after the time that was overwritten, to the last event. */
static int64_t last_kept_ns(const RankImport *rank)
{
    const Trace *trace = rank->trace;
    int64_t from_ns = rank->kept.items[rank->kept.count - 1].start_ns +
                      (int64_t)rank_clock_offset_ns(&rank->first, &rank->first);
    Range extent = trace_recorded_extent(trace);
    int64_t start_ns = value_max(extent.start_ns, from_ns);
    return extent.end_ns > start_ns ? extent.end_ns - start_ns : 0;
}

static void note_slow_steps(const RankImport *rank)
{
    char *numbers = NULL;
    for (size_t i = 0; i < rank->saved.count && i < MOST_NAMED_STEPS; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, rank->saved.items[i].step);
        text_append(&numbers, ", ", number);
    }
    size_t more = rank->saved.count - value_min(rank->saved.count, MOST_NAMED_STEPS);
    char *rest = more ? memory_format(" and %zu more", more) : NULL;
    /* The recorder may time what follows a step, such as an evaluation, as a part of the next. */
    int64_t first = rank->saved.items[0].step;
    char *note = memory_format("--keep-slow has saved the time around step%s %s%s; --steps %" PRId64
                               ":%" PRId64 " reports %s. "
                               "Totals and averages are of the kept steps, among which slow ones are far "
                               "more common than among the run's %" PRIu64 ".",
                               rank->saved.count > 1 ? "s" : "", numbers, rest ?: "",
                               value_max(first, KSPAN_SAVED_STEPS_AROUND) - KSPAN_SAVED_STEPS_AROUND,
                               value_add(value_max(first, 0), KSPAN_SAVED_STEPS_AROUND),
                               rank->saved.count > 1 ? "the first" : "it", rank->first.steps_begun);
    trace_add_note(rank->trace, note);
    free(note);
    free(rest);
    free(numbers);
}

static SavedSteps saved_steps_of(const KspanFile *header)
{
    return (SavedSteps){(int64_t)(header->steps_begun & INT64_MAX), (int64_t)(header->slow_steps & INT64_MAX),
                        (int64_t)(header->slow_excess_ns & INT64_MAX),
                        header->flags & KSPAN_FILE_LOST_SLOW_STEPS};
}

static void note_ring(const RankImport *rank)
{
    if (rank->kept.count == 0 || rank->kept.items[rank->kept.count - 1].start_ns == 0)
        return;
    double seconds = (double)last_kept_ns(rank) / 1e9, shown = seconds < 1 ? seconds * 1e3 : seconds;
    char *note = memory_format("--keep-last has kept the last %.*f %s; earlier events were overwritten.",
                               shown < 10 ? 2 : shown < 100, shown, seconds < 1 ? "ms" : "s");
    trace_add_note(rank->trace, note);
    free(note);
    if (rank->saved.count == 0)
        return;
    note_slow_steps(rank);
    rank->trace->run.saved = saved_steps_of(&rank->first);
}

Trace *rank_import_finish(RankImport *rank, bool read)
{
    Trace *trace = rank->trace;
    if (trace->background.count)
        qsort(trace->background.items, trace->background.count, sizeof(int64_t), value_order);
    if (read)
        note_ring(rank);
    if (read && rank->has_paused)
        windows_set_pauses(trace, &rank->recorded);
    array_free(&rank->recorded);
    array_free(&rank->kept);
    array_free(&rank->saved);
    if (!read)
        trace_free(trace);
    return read ? trace : NULL;
}
