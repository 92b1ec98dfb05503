/* kernspan export: writes a run's events for another program to show or query. */
#include "export/export.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/reading.h"
#include "summary/summary.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANK_PREFIX "rank-"

static const char help[] =
    "usage: kernspan export TRACE... --to FORMAT -o PATH [OPTION]...\n"
    "\n"
    "Writes a run for another program to show or query.\n"
    "\n"
    "  --to FORMAT           one of those below\n"
    "  -o, --output PATH     where to write: - is standard output, NAME.gz is packed, and\n"
    "                        for a timeline FOLDER/ gets a file for each rank\n"
    "  --force               replace what is there\n"
    "  --steps FIRST:LAST    only these steps\n"
    "  --warmup N            leave the first N iterations out of means (1)\n" READING_HELP;

enum {
    TO = 256,
    FORCE,
    STEPS,
    WARMUP
};

static const struct option flags[] = {
    {"to", required_argument, NULL, TO},
    {"output", required_argument, NULL, 'o'},
    {"force", no_argument, NULL, FORCE},
    {"steps", required_argument, NULL, STEPS},
    {"warmup", required_argument, NULL, WARMUP},
    READING_OPTIONS,
    {0},
};

typedef struct {
    const ExportTarget *target;
    bool wants_help;
    StepRange steps;
    ReadOptions reading;

    ExportJob job;
    OutputSet outputs;
    IdMap rank_files; /* for each rank, how many have been started after its first */
    void *state;
    bool has_selection, failed;
    Error failure;
} Export;

static void print_help(void)
{
    printf("%s\nFormats:\n", help);
    for (const ExportTarget *const *target = export_targets; *target; target++)
        printf("  %-21s %s\n", (*target)->name, (*target)->summary);
}

static bool parse_target(Export *export, const char *text, Error *error)
{
    ARRAY(const char *) names = {0};
    for (const ExportTarget *const *target = export_targets; *target; target++)
        *array_push(&names) = (*target)->name;
    int index;
    bool known = command_parse_choice("--to", text, names.items, (int)names.count, &index, error);
    array_free(&names);
    export->target = known ? export_targets[index] : NULL;
    return known;
}

static bool parse_flag(Export *export, int flag, Error *error)
{
    switch (flag) {
    case TO:
        return parse_target(export, optarg, error);
    case 'o':
        export->job.name = optarg;
        return true;
    case FORCE:
        export->outputs.force = true;
        return true;
    case STEPS:
        return reading_parse_steps(optarg, &export->steps, error);
    case WARMUP:
        return command_parse_integer("--warmup", optarg, 0, &export->job.warmup, error);
    case 'h':
        export->wants_help = true;
        return true;
    default:
        return reading_parse(&export->reading, flag, optarg, error);
    }
}

/* Ranks are read side by side but written in order, so a model has to outlive its visit. */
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
    return (!by_rank || open_rank(export, model->trace->rank, error)) &&
           export->target->add(export->state, &export->job, model, error) &&
           (by_rank ? output_set_close : output_set_check)(&export->outputs, error);
}

static void write_model(void *context, void *result)
{
    Export *export = context;
    Model *model = result;
    export->has_selection |= model->whole_run;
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
    ModelVisitor visitor = {
        .analyze = keep_model, .merge = write_model, .read_other = refuse_summary, .context = export};
    if ((target->begin && !target->begin(export->state, &export->job, error)) ||
        !models_visit(paths, path_count, &export->reading, &visitor, error))
        return false;
    if (export->failed) {
        *error = export->failure;
        return false;
    }
    if (!export->has_selection)
        return error_set(error, "--steps selects none of the run's steps");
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
    if (target->needs_path && (!job->path || output_is_packed(job->name)))
        return error_set(error, "--to %s needs an ordinary file to write to, and cannot pack it",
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

/* Whoever reads the folder would take another run's ranks for this one's. */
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
    const ExportTarget *target = export->target;
    if (path_count == 0 || !target || !export->job.name)
        return error_set(error, "export needs a trace, --to and -o; see 'kernspan export --help'");
    if (export->job.warmup != UNKNOWN && !target->takes_warmup)
        return error_set(error, "--to %s takes no means, so --warmup does not apply; try --steps",
                         target->name);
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

static int run(int argc, char **argv)
{
    Export export = {.steps = WHOLE_RUN, .reading = reading_defaults(), .job.warmup = UNKNOWN};
    Error error;
    bool ok = true;
    for (int flag; ok && (flag = command_next_option(argc, argv, "o:", flags, &error)) != -1;)
        ok = parse_flag(&export, flag, &error);
    if (ok && export.wants_help)
        print_help();
    else if (ok)
        ok = export_run(&export, argv + optind, argc - optind, &error);
    reading_free(&export.reading);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command export_command = {"export", "write a timeline, a database or stacks for other tools", help,
                                run};
