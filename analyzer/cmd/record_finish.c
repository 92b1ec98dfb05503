#include "cmd/record_finish.h"

#include "base/parallel.h"
#include "base/text.h"
#include "cmd/command.h"
#include "import/native/packed.h"
#include "kernspan_run.h"
#include "recording/folder_faults.h"
#include "recording/nesting.h"
#include "recording/pack.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool list_own_traces(Recording *recording)
{
    Error error;
    Folder *folder = &recording->folder;
    if (!folder_list(recording->output, folder, &error)) {
        if (access(recording->output, F_OK) != 0 && errno == ENOENT)
            command_say("the trace is gone: %s was deleted or moved while %s ran", recording->output,
                        recording->command[0]);
        else
            command_say("%s", error.text);
        return false;
    }
    size_t kept = 0;
    ARRAY_FOR_EACH (trace, &folder->traces) {
        if (trace->header.run_start_unix_ns == recording->claim.file.run_start_unix_ns)
            folder->traces.items[kept++] = *trace;
        else
            free(trace->path);
    }
    folder->traces.count = kept;
    return true;
}

static size_t count_running(const Folder *folder)
{
    size_t running = 0;
    ARRAY_FOR_EACH (trace, &folder->traces)
        running += trace->running;
    return running;
}

/* Waits up to half a second for running processes, because the signal that ended the command often ends its
 * children a moment later. */
static bool list_traces_after_exit(Recording *recording)
{
    enum {
        TRIES = 10,
        PAUSE_US = 50000
    };
    for (int tries = 1; list_own_traces(recording); tries++) {
        if (!count_running(&recording->folder) || tries == TRIES)
            return true;
        folder_free(&recording->folder);
        usleep(PAUSE_US);
    }
    return false;
}

static void pack_trace(void *context, size_t index)
{
    const Recording *recording = context;
    FolderTrace *trace = &recording->folder.traces.items[index];
    bool is_command = trace->header.pid == recording->child.pid;
    /* A wrapper script writes no trace, so its exit status is stored with the processes that ended well. */
    bool ended_well = trace->header.state == KSPAN_EXITED && trace->header.exit_status == 0;
    PackOptions options = {is_command || ended_well ? recording->child.wait_status : PACKED_NO_STATUS,
                           child_parent_interrupted, .may_work_in_place = true};
    Error error;
    struct stat status;
    if (trace->running || trace->compressed)
        return;
    if (!pack_file(trace->path, &options, &error))
        command_say("%s was not packed, but can still be reported: %s", trace->path, error.text);
    else if (stat(trace->path, &status) == 0)
        trace->bytes = status.st_size;
}

static bool was_never_open(const FolderTrace *trace)
{
    return !(trace->header.flags & KSPAN_FILE_WINDOW_OPEN) && !trace->header.window_closed_ns &&
           !trace->header.recorded_ns;
}

/* Returns false if no fault of the folder, and no inner `record`, explains why there is no trace. */
static bool explain_missing_traces(const Recording *recording)
{
    const char *name = recording->command[0];
    char *inner = nesting_inner_folder(&recording->claim);
    int write_error = inner ? 0 : folder_write_error(&recording->claim);
    if (inner)
        command_say(
            "nothing was recorded in %s: %s ran its own 'kernspan record', which took the events to %s",
            recording->output, name, inner);
    else if (write_error)
        command_say("nothing was recorded: cannot write in %s: %s", recording->output, strerror(write_error));
    else if (recording->removed_traces)
        command_say("the trace is gone: its files were deleted or moved from %s while %s ran",
                    recording->output, name);
    bool is_explained = inner || write_error || recording->removed_traces;
    free(inner);
    return is_explained;
}

static void explain_empty_run(const Recording *recording)
{
    const char *name = recording->command[0];
    ProgramKind kind = recording->program.kind;
    if (program_blocks_preload(kind))
        command_say("nothing was recorded: %s %s", name, program_explain(kind));
    else if (program_needs_cupti(kind) && !program_driver_is_installed())
        command_say("nothing was recorded: there is no NVIDIA driver here, and %s %s", name,
                    program_explain(kind));
    else if (recording->starts_paused)
        command_say("nothing was recorded: %s made no CUDA call while a window was open", name);
    else
        command_say("nothing was recorded: %s made no CUDA call that could be seen; 'kernspan doctor %s' can "
                    "tell why",
                    name, name);
}

/* Returns whether a process could not write. */
static bool print_losses(const Recording *recording)
{
    uint64_t dropped = 0;
    int write_error = 0;
    ARRAY_FOR_EACH (trace, &recording->folder.traces) {
        write_error = trace->header.write_error ?: write_error;
        dropped += trace->header.write_error ? trace->header.dropped_host + trace->header.dropped_device : 0;
    }
    if (write_error)
        command_say("the trace lacks %" PRIu64 " event%s that could not be written in %s: %s", dropped,
                    dropped == 1 ? "" : "s", recording->output, strerror(write_error));
    /* With --force, the other ranks remove their old traces while this one runs. */
    if (recording->removed_traces && recording->claim.file.ranks == 1)
        command_say("%zu trace file%s deleted or moved from %s while %s ran", recording->removed_traces,
                    recording->removed_traces == 1 ? " was" : "s were", recording->output,
                    recording->command[0]);
    return write_error != 0;
}

static void print_slow_steps(const Recording *recording)
{
    uint64_t steps = 0, slow = 0;
    bool lost_some = false;
    ARRAY_FOR_EACH (trace, &recording->folder.traces) {
        lost_some |= trace->header.flags & KSPAN_FILE_LOST_SLOW_STEPS;
        steps = trace->header.steps_begun > steps ? trace->header.steps_begun : steps;
        slow = trace->header.slow_steps > slow ? trace->header.slow_steps : slow;
    }
    if (steps == 0)
        command_say(
            "--keep-slow had no effect: %s marks no steps; put an NVTX range named \"step\" around each",
            recording->command[0]);
    else if (!recording->quiet && recording->claim.file.rank == 0)
        command_say("%" PRIu64 " of %" PRIu64 " steps %s slow%s", slow, steps, slow == 1 ? "was" : "were",
                    lost_some ? "; --keep-last left no room to keep them all" : "");
}

static void print_result(const Recording *recording)
{
    const Folder *folder = &recording->folder;
    size_t count = folder->traces.count, running = count_running(folder), unopened = 0;
    double bytes = 0;
    ARRAY_FOR_EACH (trace, &folder->traces) {
        bytes += (double)trace->bytes;
        unopened += was_never_open(trace);
    }
    if (running)
        command_say("%zu process%s still running and being recorded", running,
                    running == 1 ? " is" : "es are");
    if (!print_losses(recording) && unopened == count && !running) {
        command_say("nothing was recorded: no window was opened before %s ended%s", recording->command[0],
                    getenv(KSPAN_ENV_STEPS) ? "; it marks no steps, or none within --steps" : "");
        return;
    }
    if (getenv(KSPAN_ENV_KEEP_SLOW))
        print_slow_steps(recording);
    /* In a job of many ranks, only rank 0 prints this line. */
    if (recording->quiet || recording->claim.file.rank > 0)
        return;
    char *word = text_shell_word(recording->output);
    const char *prefix = word[0] == '-' ? "./" : "";
    command_say("recorded %zu process%s in %s (%.1f %s); next: kernspan report %s%s", count,
                count == 1 ? "" : "es", recording->output, bytes < 1e6 ? bytes / 1e3 : bytes / 1e6,
                bytes < 1e6 ? "kB" : "MB", prefix, word);
    free(word);
}

bool record_finish(Recording *recording)
{
    if (!list_traces_after_exit(recording))
        return false;
    size_t count = recording->folder.traces.count;
    if (!recording->raw)
        parallel_for(count, pack_trace, recording);
    if (count)
        print_result(recording);
    else if (!explain_missing_traces(recording))
        explain_empty_run(recording);
    folder_free(&recording->folder);
    return count > 0;
}
