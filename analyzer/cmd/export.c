/* `export` writes a run's events for another program to show or query. */
#include "export/export.h"
#include "base/text.h"
#include "cmd/arguments.h"
#include "cmd/inputs.h"
#include "cmd/output.h"
#include "cmd/read_options.h"
#include "summary/summary.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANK_PREFIX "rank-"

typedef struct {
    int target_index; /* in export_targets, or -1 if --to was not given */
    int weight;       /* a StackWeight, or -1 if --weight was not given */
    StepRange steps;
    ReadOptions reading;

    const ExportTarget *target;
    ExportJob job;
    OutputSet outputs;
    IdMap rank_files; /* for each rank, how many files it has besides its first */
    void *state;
    bool has_selection, failed;
    Error failure;
} Export;

static void add_targets(OptionChoices *choices)
{
    for (const ExportTarget *const *target = export_targets; *target; target++)
        option_choices_add(choices, (*target)->name, (*target)->summary);
}

static void add_weights(OptionChoices *choices)
{
    option_choices_add(choices, "device", "the GPU's work, under the calls that launched it");
    option_choices_add(choices, "idle", "what the host did while the GPU was idle");
    option_choices_add(choices, "host", "all of the main thread's time");
}

static bool parse_steps(const GivenOption *given, Error *error)
{
    return read_options_parse_steps(given, given->field, error);
}

static const Option options[] = {
    {"--to", "FORMAT", OPTION_CHOICE(Export, target_index), .add_choices = add_targets,
     .choices_heading = "Formats", .help = "one of the formats below"},
    {"--output", "PATH", 'o', OPTION_TEXT(Export, job.name), .completion = COMPLETE_FILE,
     .help = "where to write; - is standard output, and NAME.gz is compressed; for a timeline, FOLDER/ gets "
             "one file for each rank"},
    {"--force", OPTION_FLAG(Export, outputs.force), .help = "replace existing files"},
    {"--steps", "FIRST:LAST", OPTION_PARSED(Export, steps, parse_steps),
     .help = "export only these steps, both included"},
    {"--warmup", "N", OPTION_INTEGER(Export, job.warmup, 0),
     .help = "skip the first N steps when computing averages (default 1)"},
    {"--weight", "TIME", OPTION_CHOICE(Export, weight), .add_choices = add_weights,
     .choices_heading = "Weights", .help = "the time that folded stacks show (default device)"},
    {OPTION_GROUP(Export, reading, time_options)},
    {OPTION_GROUP(Export, reading, read_options)},
    {OPTION_GROUP(Export, reading, capture_options)},
    {0},
};

/* Ranks are read in parallel but written in order, so each model is moved out here and kept until its turn.
 */
static void *keep_model(void *context, Model *model)
{
    const Export *export = context;
    model_select(model, export->steps);
    Model *kept = memory_new(1, sizeof *kept);
    *kept = *model;
    *model = (Model){0};
    return kept;
}

static bool open_rank(Export *export, int64_t rank, Error *error)
{
    const char *suffix = export->target->rank_suffix;
    uint32_t repeats = ++*id_map_at(&export->rank_files, rank, 0);
    char *name = repeats ? memory_format(RANK_PREFIX "%" PRId64 "_%" PRIu32 "%s", rank, repeats + 1, suffix)
                         : memory_format(RANK_PREFIX "%" PRId64 "%s", rank, suffix);
    bool opened = output_set_add(&export->outputs, name, error);
    free(name);
    if (opened)
        export->job.streams[0] = export->outputs.files.items[export->outputs.files.count - 1].stream;
    return opened;
}

static bool add_model(Export *export, Model *model, Error *error)
{
    bool by_rank = export->job.by_rank;
    const TraceStretch *stretch = &model->trace->stretch;
    return (!by_rank || !stretch->is_first || open_rank(export, model->trace->rank, error)) &&
           export->target->add(export->state, &export->job, model, error) &&
           (by_rank && stretch->is_last ? output_set_close : output_set_check)(&export->outputs, error);
}

static void write_model(void *context, void *result)
{
    Export *export = context;
    Model *model = result;
    export->has_selection |= model->whole_run && !export->reading.has_time;
    for (size_t i = 0; !export->has_selection && model->whole_run && i < model->trace->host.count; i++)
        export->has_selection = model_counts(model, &model->host[i]);
    ARRAY_FOR_EACH (step, &model->steps)
        export->has_selection |= step->selected;
    if (!export->failed)
        export->failed = !add_model(export, model, &export->failure);
    model_free(model);
}

static ImportResult refuse_summary(void *context, Input *input, void **result, Error *error)
{
    (void)context, (void)result;
    if (!summary_recognize(input))
        return NOT_A_TRACE;
    error_set(error, "a summary holds tables but no events; export needs the trace");
    return IMPORT_FAILED;
}

static bool write_run(Export *export, char *const paths[], size_t path_count, Error *error)
{
    const ExportTarget *target = export->target;
    ModelVisitor visitor = {.analyze = keep_model,
                            .merge = write_model,
                            .read_other = refuse_summary,
                            .context = export,
                            .steps = export->steps};
    if ((target->begin && !target->begin(export->state, &export->job, error)) ||
        !models_visit(paths, path_count, &export->reading, &visitor, error))
        return false;
    if (export->failed) {
        *error = export->failure;
        return false;
    }
    if (!export->has_selection)
        return error_set(error, export->reading.has_time ? "nothing in the run starts within --time"
                                                         : "--steps selects none of the run's steps");
    return !target->finish || target->finish(export->state, &export->job, error);
}

static bool names_folder(const char *path)
{
    struct stat status;
    return *path && (path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

static bool open_file(Export *export, Error *error)
{
    const ExportTarget *target = export->target;
    ExportJob *job = &export->job;
    if (!output_set_add(&export->outputs, job->name, error))
        return false;
    job->streams[0] = export->outputs.files.items[0].stream;
    job->path = export->outputs.files.items[0].temporary;
    if (target->needs_path && (!job->path || output_is_compressed(job->name)))
        return error_set(error, "--to %s needs an ordinary file to write to, and cannot compress it",
                         target->name);
    if (target->binary && isatty(fileno(job->streams[0])))
        return error_set(error, "--to %s is not text; name a file with -o", target->name);
    return true;
}

static bool open_outputs(Export *export, Error *error)
{
    const ExportTarget *target = export->target;
    ExportJob *job = &export->job;
    job->by_rank = target->rank_suffix && names_folder(job->name);
    if (!job->by_rank && !target->files[0])
        return open_file(export, error);
    if (!output_set_use_folder(&export->outputs, job->name, error))
        return false;
    for (size_t i = 0; i < MOST_EXPORT_FILES && target->files[i]; i++) {
        if (!output_set_add(&export->outputs, target->files[i], error))
            return false;
        job->streams[i] = export->outputs.files.items[i].stream;
    }
    return true;
}

/* A program that reads the folder would mistake files left by another run for ranks of this one. */
static void warn_of_other_ranks(const Export *export, size_t written)
{
    DIR *folder = opendir(export->job.name);
    char *pattern = memory_format(RANK_PREFIX "*%s", export->target->rank_suffix);
    size_t found = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        found += text_matches(pattern, entry->d_name);
    if (found > written)
        command_say("%s also holds %zu files of ranks that this run does not have", export->job.name,
                    found - written);
    free(pattern);
    if (folder)
        closedir(folder);
}

static bool export_run(Export *export, char *const paths[], size_t path_count, Error *error)
{
    if (!read_options_check_captures(&export->reading, path_count, error))
        return false;
    if (path_count == 0 || export->target_index < 0 || !export->job.name)
        return error_set(error, "export needs a trace, --to and -o; see 'kernspan export --help'");
    const ExportTarget *target = export->target = export_targets[export->target_index];
    if (export->job.warmup != UNKNOWN && !target->takes_warmup)
        return error_set(error, "--to %s computes no averages, so --warmup does not apply; try --steps",
                         target->name);
    if (export->weight >= 0 && !target->takes_weight)
        return error_set(error, "--weight applies only to --to folded");
    export->job.weight = export->weight < 0 ? WEIGHT_DEVICE : (StackWeight) export->weight;
    inputs_add(paths, path_count);
    export->state = memory_zeroed(1, target->state_bytes);
    bool ok = open_outputs(export, error) && write_run(export, paths, path_count, error);
    if (target->release)
        target->release(export->state);
    free(export->state);
    id_map_free(&export->rank_files);
    size_t written = export->outputs.files.count;
    if (ok)
        ok = output_set_finish(&export->outputs, error);
    else
        output_set_abandon(&export->outputs);
    if (ok && export->job.by_rank)
        warn_of_other_ranks(export, written);
    return ok;
}

static int run(const Command *command, int argc, char **argv)
{
    Export export = {.target_index = -1,
                     .weight = -1,
                     .steps = WHOLE_RUN,
                     .reading = read_options_new(),
                     .job.warmup = UNKNOWN};
    Arguments arguments;
    Error error;
    bool ok =
        arguments_parse(command, argc, argv, &export, &arguments, &error) &&
        (arguments.printed_help || export_run(&export, arguments.operands, arguments.operand_count, &error));
    read_options_free(&export.reading);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command export_command = {
    .name = "export",
    .summary = "write a timeline, a database or stacks for other tools",
    .usage = "TRACE... --to FORMAT -o PATH [OPTION]...",
    .description = "Writes a run for another program to show or query.",
    .options = options,
    .run = run,
};
