#include "cmd/read_options.h"

#include "base/quantities.h"
#include "cmd/inputs.h"
#include "import/limits.h"
#include "kernspan_run.h"

#include <math.h>
#include <stdlib.h>

/* A smaller peak is surely a figure whose unit was left out, such as 989 for 989 TFLOP/s. */
enum {
    LEAST_PEAK = 1000000
};

static const EventType phase_types[] = {EVENT_STEP,         EVENT_DATALOADER, EVENT_FORWARD, EVENT_BACKWARD,
                                        EVENT_OPTIMIZATION, EVENT_EVALUATION, EVENT_RANGE};

static void add_phase_types(OptionChoices *choices)
{
    for (size_t i = 0; i < COUNT_OF(phase_types); i++)
        option_choices_add(choices, event_type_name(phase_types[i]), NULL);
}

static bool parse_phase(const GivenOption *given, Error *error)
{
    PhaseRules *rules = given->field;
    const char *equals = strchr(given->text, '=');
    if (!equals || !equals[1])
        return error_set(error, "%s takes TYPE=PATTERN, such as 'forward=encode*', not '%s'", given->name,
                         given->text);
    char *type = memory_copy_text(given->text, equals - given->text);
    int index;
    bool known = option_find_choice(given, type, &index, error);
    free(type);
    if (known)
        *array_push(rules) = (PhaseRule){phase_types[index], equals + 1};
    return known;
}

static bool parse_pattern(const GivenOption *given, Error *error)
{
    return *given->text ? option_parse_text(given, error)
                        : error_set(error, "%s needs a pattern", given->name);
}

static bool parse_limit(const GivenOption *given, Error *error)
{
    return import_parse_limit(given->field, given->text, error);
}

/* Takes a plain number, or one with a prefix and an optional unit: 989e12, 989T or "989 TFLOP/s". */
static bool parse_peak(const GivenOption *given, Quantity quantity, Error *error)
{
    double value;
    if (!quantity_parse(given->name, given->text, quantity, &value, NULL, error))
        return false;
    if (value < LEAST_PEAK || value >= 0x1p62)
        return error_set(error, "%s %s is no GPU's peak; it takes %s", given->name, given->text,
                         quantity_example(quantity));
    *(int64_t *)given->field = llround(value);
    return true;
}

static bool parse_peak_flops(const GivenOption *given, Error *error)
{
    return parse_peak(given, QUANTITY_FLOP_RATE, error);
}

static bool parse_peak_bandwidth(const GivenOption *given, Error *error)
{
    return parse_peak(given, QUANTITY_BYTE_RATE, error);
}

const Option read_options[] = {
    {"--step-at", "PATTERN", OPTION_PARSED(ReadOptions, model.step_at, parse_pattern),
     .help = "start a step at each kernel launch, call or range that matches"},
    {"--no-inferred-steps", NULL, OPTION_FLAG(ReadOptions, model.no_inferred_steps),
     .help = "treat a trace that marks no steps as one whole run, with its set-up and teardown"},
    {"--phase", "TYPE=PATTERN", OPTION_PARSED(ReadOptions, model.phase_rules, parse_phase),
     .add_choices = add_phase_types,
     .help = "treat the ranges that match as TYPE: {choices} (which keeps them as plain ranges)"},
    {"--peak-flops", "N", OPTION_PARSED(ReadOptions, model.peaks.flops_per_second, parse_peak_flops),
     .help = "the GPU's dense 16-bit FLOP/s, such as 989e12 or 989T, for MFU and rooflines"},
    {"--peak-bandwidth", "N", OPTION_PARSED(ReadOptions, model.peaks.bytes_per_second, parse_peak_bandwidth),
     .help = "the GPU's memory bandwidth in bytes per second, such as 3.35e12 or 3350GB/s"},
    {"--limit", "NAME=VALUE", OPTION_PARSED(ReadOptions, import.limits, parse_limit),
     CHOICES(limit_names, LIMIT_COUNT), .help = "change a limit on input; NAME is {choices}"},
    {0},
};

/* An empty text gives `absent`. */
static bool parse_moment(const char *text, int64_t absent, int64_t *time_ns)
{
    uint64_t size_ns = 0;
    bool good = !*text || kspan_parse_duration(text + (*text == '-'), &size_ns);
    *time_ns = !*text ? absent : *text == '-' ? -(int64_t)size_ns : (int64_t)size_ns;
    return good;
}

static bool parse_time(const GivenOption *given, Error *error)
{
    ReadOptions *options = given->field;
    const char *colon = strchr(given->text, ':');
    char *from = memory_copy_text(given->text, colon ? colon - given->text : 0);
    Range *time = &options->time;
    options->has_time = colon && parse_moment(from, 0, &time->start_ns) &&
                        parse_moment(colon + 1, TIME_LIMIT_NS, &time->end_ns);
    free(from);
    if (!options->has_time)
        return error_set(error, "%s takes FROM:TO, such as 30:45, 2h:2.5h, 10m: or -5m:, not '%s'",
                         given->name, given->text);
    return time->start_ns < time->end_ns || (time->start_ns < 0) != (time->end_ns < 0) ||
           error_set(error, "%s %s ends before it starts", given->name, given->text);
}

const Option time_options[] = {
    {"--time", "FROM:TO", .parse = parse_time,
     .help = "only the steps, and the other events, that start in this time from the first event, such as "
             "2h:2.5h; a "
             "negative time counts from the last event"},
    {0},
};

static bool add_captures(const GivenOption *given, Error *error)
{
    (void)error;
    ReadOptions *options = given->field;
    *array_push(&options->capture_paths) = (char *)given->text;
    inputs_add(&options->capture_paths.items[options->capture_paths.count - 1], 1);
    return true;
}

const Option capture_options[] = {
    {"--captures", "TRACE...", .parse = add_captures, .takes_operands = true, .completion = COMPLETE_FILE,
     .help = "torch.profiler's traces of the time when the run's CUDA graphs were captured; they give the "
             "replayed kernels their operators"},
    {0},
};

bool read_options_check_captures(const ReadOptions *options, size_t path_count, Error *error)
{
    return path_count > 0 || options->capture_paths.count == 0 ||
           error_set(error, "name the trace before --captures, which takes all the files that follow it");
}

ReadOptions read_options_new(void)
{
    return (ReadOptions){.import = import_default_options()};
}

void read_options_free(ReadOptions *options)
{
    array_free(&options->model.phase_rules);
    array_free(&options->capture_paths);
}

bool read_options_parse_steps(const GivenOption *given, StepRange *steps, Error *error)
{
    KspanStepsResult result = kspan_read_steps(given->text, &steps->first, &steps->last);
    if (result == KSPAN_STEPS_REVERSED)
        return error_set(error, "%s %s ends before it starts", given->name, given->text);
    return result == KSPAN_STEPS_VALID ||
           error_set(error, "%s takes FIRST:LAST, such as 2:5, 2: or 3, not '%s'", given->name, given->text);
}
