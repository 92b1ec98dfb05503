#include "cmd/reading.h"

#include "cmd/command.h"
#include "kernspan_run.h"

#include <stdlib.h>

ReadOptions reading_defaults(void)
{
    return (ReadOptions){.import = import_default_options()};
}

static bool parse_phase(PhaseRules *rules, const char *text, Error *error)
{
    static const EventType types[] = {EVENT_STEP,         EVENT_DATALOADER, EVENT_FORWARD, EVENT_BACKWARD,
                                      EVENT_OPTIMIZATION, EVENT_EVALUATION, EVENT_RANGE};
    const char *equals = strchr(text, '=');
    if (!equals || !equals[1])
        return error_set(error, "--phase takes TYPE=PATTERN, such as 'forward=encode*', not '%s'", text);
    const char *names[COUNT_OF(types)];
    for (size_t i = 0; i < COUNT_OF(types); i++)
        names[i] = event_type_name(types[i]);
    char *name = memory_copy_text(text, equals - text);
    int index;
    bool known = command_parse_choice("--phase", name, names, COUNT_OF(names), &index, error);
    free(name);
    if (known)
        *array_push(rules) = (PhaseRule){types[index], equals + 1};
    return known;
}

bool reading_parse(ReadOptions *options, int option, const char *value, Error *error)
{
    switch (option) {
    case OPTION_STEP_AT:
        options->model.step_at = value;
        return *value || error_set(error, "--step-at needs a pattern");
    case OPTION_PHASE:
        return parse_phase(&options->model.phase_rules, value, error);
    case OPTION_LIMIT:
        return import_parse_limit(&options->import.limits, value, error);
    default:
        return false;
    }
}

void reading_free(ReadOptions *options)
{
    array_free(&options->model.phase_rules);
}

bool reading_parse_steps(const char *text, StepRange *steps, Error *error)
{
    KspanStepsResult result = kspan_read_steps(text, &steps->first, &steps->last);
    if (result == KSPAN_STEPS_REVERSED)
        return error_set(error, "--steps %s ends before it starts", text);
    return result == KSPAN_STEPS_VALID ||
           error_set(error, "--steps takes FIRST:LAST, such as 2:5, 2: or 3, not '%s'", text);
}
