/* `record`: runs a command with the recorder in it, then packs what it wrote. */
#include "base/parallel.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/record_options.h"
#include "import/native/packed.h"
#include "kernspan_run.h"
#include "recording/child.h"
#include "recording/environment.h"
#include "recording/pack.h"
#include "recording/program.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    RecordOptions options;
    char **command;
    Program program;
    Claim claim;
    Child child;
    Folder folder; /* cut down to this run's traces */
} Recording;

static bool list_own_traces(Recording *recording)
{
    Error error;
    Folder *folder = &recording->folder;
    if (!folder_list(recording->options.output, folder, &error)) {
        command_say("%s", error.text);
        return false;
    }
    size_t kept = 0;
    ARRAY_FOR_EACH (trace, &folder->traces) {
        if (trace->header.run_start_unix_ns == recording->claim.name.run_start_unix_ns)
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

/* The command's children often end just after it, of the same signal. */
static bool list_when_settled(Recording *recording)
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
    /* A wrapper script leaves no trace of its own, and its failure is the run's. */
    bool ended_well = trace->header.state == KSPAN_EXITED && trace->header.exit_status == 0;
    PackOptions options = {is_command || ended_well ? recording->child.wait_status : PACKED_NO_STATUS,
                           child_parent_interrupted};
    Error error;
    struct stat status;
    if (trace->running)
        return;
    if (!pack_file(trace->path, &options, &error))
        command_say("%s stays raw, and can be reported as it is: %s", trace->path, error.text);
    else if (stat(trace->path, &status) == 0)
        trace->bytes = status.st_size;
}

static bool was_never_open(const FolderTrace *trace)
{
    return !(trace->header.flags & KSPAN_FILE_WINDOW_OPEN) && !trace->header.window_closed_ns &&
           !trace->header.recorded_ns;
}

static void explain_emptiness(const Recording *recording)
{
    const char *name = recording->command[0];
    ProgramKind kind = recording->program.kind;
    if (program_is_closed(kind))
        command_say("nothing was recorded: %s %s", name, program_way_in(kind));
    else if (program_needs_cupti(kind) && !program_driver_is_installed())
        command_say("nothing was recorded: there is no NVIDIA driver here, and %s %s", name,
                    program_way_in(kind));
    else if (recording->options.starts_closed)
        command_say("nothing was recorded: %s made no CUDA call while a window was open", name);
    else
        command_say(
            "nothing was recorded: %s made no CUDA call that could be seen; 'kernspan doctor %s' checks why",
            name, name);
}

static void say_what_is_next(const Recording *recording)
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
    if (unopened == count && !running) {
        command_say("nothing was recorded: no window was opened before %s ended%s", recording->command[0],
                    getenv(KSPAN_ENV_STEPS) ? "; it marks no steps, or none within --steps" : "");
        return;
    }
    /* One rank speaks for all. */
    if (recording->options.quiet || recording->claim.name.rank > 0)
        return;
    char *word = text_shell_word(recording->options.output);
    const char *prefix = word[0] == '-' ? "./" : "";
    command_say("recorded %zu process%s in %s (%.1f %s); next: kernspan report %s%s", count,
                count == 1 ? "" : "es", recording->options.output, bytes < 1e6 ? bytes / 1e3 : bytes / 1e6,
                bytes < 1e6 ? "kB" : "MB", prefix, word);
    free(word);
}

/* Returns whether anything was recorded. */
static bool finish(Recording *recording)
{
    if (!list_when_settled(recording))
        return false;
    size_t count = recording->folder.traces.count;
    if (!recording->options.raw)
        parallel_for(count, pack_trace, recording);
    if (count)
        say_what_is_next(recording);
    else
        explain_emptiness(recording);
    folder_free(&recording->folder);
    return count > 0;
}

static int record(Recording *recording, const char *recorder, Error *error)
{
    const char *output = recording->options.output;
    if (!folder_claim(output, recording->options.mode, &recording->claim, error))
        return EXIT_RECORD_FAILED;
    int status = environment_prepare(recorder, output, recording->claim.name.run_start_unix_ns, error)
                     ? child_start(&recording->child, recording->command, error)
                     : EXIT_RECORD_FAILED;
    if (status == 0)
        child_wait(&recording->child);
    folder_release(output, &recording->claim, status == 0 && finish(recording));
    return status;
}

static int run(int argc, char **argv)
{
    Recording recording = {0};
    Error error;
    int status = EXIT_RECORD_FAILED;
    char *path = NULL, *recorder = NULL;
    bool parsed = record_options_parse(argc, argv, &recording.options, &error);
    if (parsed && recording.options.help) {
        fputs(record_options_help, stdout);
        return EXIT_DONE;
    }
    recording.command = argv + optind;

    /* A mistyped command must not cost the trace that --force would replace. */
    if (parsed && (path = program_find(recording.command[0], &status, &error)) &&
        (recorder = environment_find_recorder(&error))) {
        recording.program = program_inspect(path);
        status = record(&recording, recorder, &error);
    }
    free(path);
    free(recorder);
    if (status == 0)
        return child_end_alike(&recording.child);
    command_say("%s", error.text);
    return status;
}

const Command record_command = {"record", "run a program and record its CUDA work", record_options_help, run};
