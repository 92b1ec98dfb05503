#include "cmd/summary_files.h"

#include "analysis/thinning.h"
#include "base/hash.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/output.h"
#include "compare/measures.h"
#include "internal_launchers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool launcher_task(LauncherTask *task)
{
    for (const KspanLauncher *launcher = kspan_launchers(); launcher->rank; launcher++) {
        if (!launcher->tasks || (launcher->interactive && getenv(launcher->interactive)))
            continue;
        const char *number = getenv(launcher->rank), *count = getenv(launcher->tasks);
        *task = (LauncherTask){number ? strtoll(number, NULL, 10) : -1, count ? strtoll(count, NULL, 10) : 0};
        if (task->number >= 0 && task->number < task->count)
            return true;
    }
    *task = (LauncherTask){0, 1};
    return false;
}

/* A summary of very many ranks may be too large to be read. It then keeps fewer steps. */
static bool make_readable(const SummaryJob *job, Summary *summary, Error *error)
{
    enum {
        THINNING_FACTOR = 4,
        FEWEST_STEPS = 10
    };
    int64_t most_bytes = value_min(MOST_SUMMARY_BYTES, job->reading.import.limits.unpacked_bytes), bytes;
    for (int64_t steps = MOST_SUMMARIZED_STEPS; (bytes = summary_size(summary)) > most_bytes;) {
        if ((steps /= THINNING_FACTOR) < FEWEST_STEPS)
            return error_set(error,
                             "the summary would take %" PRId64 " bytes, and only %" PRId64
                             " can be read, so none is written; summarize fewer ranks into each file",
                             bytes, most_bytes);
        thinning_limit_steps(summary->tables, STEP_VIEWS | NEEDS(arrivals), steps);
    }
    return true;
}

static bool write_file(const SummaryJob *job, const char *path, Summary *summary, Error *error)
{
    Output output;
    if (!make_readable(job, summary, error) || !output_open(&output, path, job->force, error))
        return false;
    summary_write(output.stream, summary);
    return output_finish(&output, error);
}

bool summary_files_write_one(const SummaryJob *job, char *const paths[], size_t path_count, Error *error)
{
    Run run = {0};
    bool ok = output_check(job->output, job->force, error) &&
              run_read(paths, path_count, &job->reading, &job->request, &run, error);
    const char *step_at = job->reading.model.step_at;
    if (ok && step_at && run_totals(run.summary.tables[VIEW_run]).steps == 0)
        ok = error_set(error, "%s: no kernel, call or range matches --step-at '%s'", paths[0], step_at);
    ok = ok && write_file(job, job->output, &run.summary, error);
    summary_free(&run.summary);
    return ok;
}

static uint64_t hash_more(uint64_t id, const void *bytes, size_t length)
{
    return hash_bytes((uint64_t[]){id, hash_bytes(bytes, length)}, 2 * sizeof id) >> 1;
}

/* Identifies a run by the options and by the names of its files. Folders are left out, because machines may
 * mount the same files at different paths. */
static uint64_t run_id_of(const SummaryJob *job, const SourceList *sources)
{
    char *options = run_options_text(&job->reading.model);
    uint64_t id =
        hash_more(job->request.long_warmup_steps, options ? options : "", options ? strlen(options) : 0);
    free(options);
    const StatedPeaks *peaks = &job->reading.model.peaks;
    id = peaks->flops_per_second || peaks->bytes_per_second
             ? hash_more(id, (const char *)peaks, sizeof *peaks)
             : id;
    ARRAY_FOR_EACH (source, sources)
        ARRAY_FOR_EACH (path, &source->paths)
            id = hash_more(id, basename(*path), strlen(basename(*path)));
    return id;
}

/* The part that tells of the files that were left out is out of date when one of them comes or goes. */
static uint64_t source_id_of(const Source *source)
{
    uint64_t id = source->left_out_id;
    ARRAY_FOR_EACH (path, &source->paths) {
        struct stat status = {0};
        stat(*path, &status);
        id = hash_more(id, (int64_t[]){status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       3 * sizeof(int64_t));
    }
    return id;
}

static char *part_path(const SummaryJob *job, int64_t number)
{
    bool has_slash = job->output[strlen(job->output) - 1] == '/';
    return memory_format("%s%spart-%05" PRId64 ".summary", job->output, has_slash ? "" : "/", number);
}

static bool is_up_to_date(const SummaryJob *job, const char *path, const SummaryPart *part)
{
    Error ignored;
    Summary summary = {0};
    Input *input = input_open(path, &job->reading.import, &ignored);
    bool same = input && summary_read(input, &(SummaryWants){0}, &summary, &ignored) == IMPORTED &&
                memcmp(&summary.part, part, sizeof *part) == 0;
    summary_free(&summary);
    input_close(input);
    return same;
}

/* A file that is not a trace gets an empty part, so that readers do not report its part as missing. */
static bool write_part(const SummaryJob *job, const Source *source, const SummaryPart *part, const char *path,
                       Error *error)
{
    if (!job->force && access(path, F_OK) == 0)
        return error_set(error,
                         "%s is damaged, or was made from other files or options; pass --force to replace it",
                         path);
    Run run;
    bool ok = run_read_sources(source, 1, &job->reading, &job->request, &run, error);
    Summary *summary = &run.summary;
    if (ok && !summary->measures) {
        summary->tables[VIEW_run] = view_new_table(VIEW_run, 0);
        summary->tables[VIEW_health] = view_new_table(VIEW_health, 0);
        summary->measures = measures_new_table();
        summary->long_warmup_steps = job->request.long_warmup_steps;
        summary->options = run_options_text(&job->reading.model);
        summary->peaks = job->reading.model.peaks;
    }
    summary->part = *part;
    ok = ok && write_file(job, path, summary, error);
    summary_free(summary);
    return ok;
}

static void remove_parts_from(const SummaryJob *job, int64_t number)
{
    for (bool removed = true; removed; number++) {
        char *path = part_path(job, number);
        Error ignored;
        removed = inputs_check_replaceable(path, &ignored) && unlink(path) == 0;
        free(path);
    }
}

static bool write_own_parts(const SummaryJob *job, LauncherTask task, const SourceList *sources, Error *error)
{
    SummaryPart part = {.count = sources->count, .run_id = run_id_of(job, sources)};
    int64_t written = 0;
    int64_t kept = 0;
    int64_t failed = 0;
    for (part.number = task.number; part.number < part.count; part.number += task.count) {
        const Source *source = &sources->items[part.number];
        part.source_id = source_id_of(source);
        char *path = part_path(job, part.number);
        if (is_up_to_date(job, path, &part)) {
            kept++;
        } else if (write_part(job, source, &part, path, error)) {
            written++;
        } else {
            command_say("%s", error->text);
            failed++;
        }
        free(path);
    }
    if (job->force && task.number == 0)
        remove_parts_from(job, part.count);
    command_say("task %" PRId64 " of %" PRId64 ": %" PRId64 " parts written, %" PRId64 " already there",
                task.number, task.count, written, kept);
    return failed == 0 || error_set(error, "%s: %" PRId64 " of this task's parts are missing or out of date",
                                    job->output, failed);
}

bool summary_files_write_parts(const SummaryJob *job, LauncherTask task, char *const paths[],
                               size_t path_count, Error *error)
{
    SourceList sources = {0};
    bool ok = import_find_sources(paths, path_count, &sources, error);
    bool made = ok && mkdir(job->output, 0777) == 0;
    struct stat status;
    if (ok && !made && errno != EEXIST)
        ok = error_set(error, "%s: %s", job->output, strerror(errno));
    if (ok && (stat(job->output, &status) != 0 || !S_ISDIR(status.st_mode)))
        ok = error_set(error, "%s is a file, and tasks need a folder for their parts", job->output);
    /* Tasks that start late would find the parts in the run's folder, and so would disagree with the others.
     */
    const char *around = ok ? inputs_folder_around(job->output) : NULL;
    if (around)
        ok =
            error_set(error, "%s is inside %s; the parts need a folder outside the run", job->output, around);
    if (!ok && made)
        rmdir(job->output);
    ok = ok && write_own_parts(job, task, &sources, error);
    import_free_sources(&sources);
    return ok;
}
