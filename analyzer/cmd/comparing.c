#include "cmd/comparing.h"

#include "cmd/command.h"
#include "cmd/formats.h"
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

const Option comparing_options[] = {
    {"--warmup", "N", OPTION_INTEGER(Comparing, rules.warmup, 0),
     .help = "skip the first N steps of each run (default 1)"},
    {"--threshold", "PERCENT", OPTION_PARSED(Comparing, rules.threshold, parse_percentage),
     .help = "ignore a time that changes by less than this (default 5%)"},
    {"--floor", "TIME", OPTION_PARSED(Comparing, rules.floor_ns, parse_time),
     .help = "ignore a time that changes by less than this per step (default 10us)"},
    {"--unit", "UNIT", OPTION_CHOICE(Comparing, unit), CHOICES(time_unit_names, UNIT_AUTO),
     .help = "the unit of times: {choices} (JSON and CSV always use ns)"},
    {"--top", "N", OPTION_INTEGER(Comparing, top, 1),
     .help = "print only the first N rows (default: 30 in text and Markdown, and all in other formats)"},
    {OPTION_GROUP(Comparing, reading, read_options)},
    {OPTION_GROUP(Comparing, destination, output_options)},
    {0},
};

void comparing_begin(Comparing *comparing, bool gating)
{
    *comparing = (Comparing){
        .reading = read_options_new(), .rules = rules_new(), .format = FORMAT_UNNAMED, .unit = UNIT_AUTO};
    comparing->comparison = (Comparison){.rules = &comparing->rules, .gating = gating};
}

bool comparing_check_output(Comparing *comparing, Error *error)
{
    const OutputOptions *destination = &comparing->destination;
    int format_count = comparing->comparison.gating ? FORMAT_COUNT : FORMAT_COUNT_WITHOUT_JUNIT;
    return format_choose(&comparing->format, format_count, destination->path, error) &&
           output_check(destination->path, destination->force, error);
}

int comparing_end(Comparing *comparing, const Error *error)
{
    int status = error                            ? command_fail("%s", error->text)
                 : comparing->comparison.failures ? EXIT_GATE_FAILED
                                                  : EXIT_DONE;
    comparison_free(&comparing->comparison);
    ARRAY_FOR_EACH (run, &comparing->runs) {
        free(run->name);
        summary_free(&run->summary);
    }
    array_free(&comparing->runs);
    rules_free(&comparing->rules);
    read_options_free(&comparing->reading);
    return status;
}
