#include "cmd/diff_and_gate.h"

#include "base/quantities.h"
#include "cmd/command.h"
#include "cmd/table_formats.h"
#include "render/render.h"

#include <stdlib.h>

static bool parse_percentage(const GivenOption *given, Error *error)
{
    return quantity_parse(given->name, given->text, QUANTITY_SHARE, given->field, NULL, error);
}

static bool parse_time(const GivenOption *given, Error *error)
{
    return quantity_parse(given->name, given->text, QUANTITY_TIME, given->field, NULL, error);
}

const Option diff_and_gate_options[] = {
    {"--warmup", "N", OPTION_INTEGER(ComparisonJob, rules.warmup, 0),
     .help = "skip the first N steps of each run (default 1)"},
    {"--threshold", "PERCENT", OPTION_PARSED(ComparisonJob, rules.threshold, parse_percentage),
     .help = "ignore a time that changes by less than this (default 5%)"},
    {"--floor", "TIME", OPTION_PARSED(ComparisonJob, rules.floor_ns, parse_time),
     .help = "ignore a time that changes by less than this per step (default 10us)"},
    {"--unit", "UNIT", OPTION_CHOICE(ComparisonJob, unit), CHOICES(time_unit_names, UNIT_AUTO),
     .help = "the unit of times: {choices} (JSON and CSV always use ns)"},
    {"--top", "N", OPTION_INTEGER(ComparisonJob, top, 1),
     .help = "print the first N rows of the changes (default: the failures, the totals and a few more in "
             "text and Markdown, and all in other formats)"},
    {OPTION_GROUP(ComparisonJob, reading, read_options)},
    {OPTION_GROUP(ComparisonJob, destination, output_options)},
    {0},
};

void comparison_job_begin(ComparisonJob *job, bool gating)
{
    *job = (ComparisonJob){
        .reading = read_options_new(), .rules = rules_new(), .format = FORMAT_UNNAMED, .unit = UNIT_AUTO};
    job->comparison = (Comparison){.rules = &job->rules, .gating = gating};
}

bool comparison_job_check_output(ComparisonJob *job, Error *error)
{
    const OutputOptions *destination = &job->destination;
    int format_count = job->comparison.gating ? FORMAT_COUNT : FORMAT_COUNT_WITHOUT_JUNIT;
    return format_choose(&job->format, format_count, destination->path, error) &&
           output_check(destination->path, destination->force, error);
}

int comparison_job_end(ComparisonJob *job, const Error *error)
{
    int status = error                      ? command_fail("%s", error->text)
                 : job->comparison.failures ? EXIT_GATE_FAILED
                                            : EXIT_DONE;
    comparison_free(&job->comparison);
    ARRAY_FOR_EACH (run, &job->runs) {
        free(run->name);
        summary_free(&run->summary);
    }
    array_free(&job->runs);
    rules_free(&job->rules);
    read_options_free(&job->reading);
    return status;
}
