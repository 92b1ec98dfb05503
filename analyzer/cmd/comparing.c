#include "cmd/comparing.h"

#include "cmd/command.h"
#include "cmd/formats.h"
#include "cmd/output.h"
#include "render/render.h"

#include <inttypes.h>
#include <stdlib.h>

static int format_count(const Comparing *comparing)
{
    return comparing->comparison.gating ? FORMAT_COUNT : FORMAT_JUNIT;
}

void comparing_begin(Comparing *comparing, bool gating)
{
    *comparing = (Comparing){
        .reading = reading_defaults(), .rules = rules_new(), .format = FORMAT_UNNAMED, .unit = UNIT_AUTO};
    comparing->comparison = (Comparison){.rules = &comparing->rules, .gating = gating};
}

bool comparing_parse(Comparing *comparing, int option, const char *value, Error *error)
{
    Rules *rules = &comparing->rules;
    switch (option) {
    case OPTION_WARMUP:
        return command_parse_integer("--warmup", value, 0, &rules->warmup, error);
    case OPTION_THRESHOLD:
        return quantity_parse("--threshold", value, QUANTITY_SHARE, &rules->threshold, NULL, error);
    case OPTION_FLOOR:
        return quantity_parse("--floor", value, QUANTITY_TIME, &rules->floor_ns, NULL, error);
    case OPTION_FORMAT:
        return command_parse_choice("--format", value, format_names, format_count(comparing),
                                    &comparing->format, error);
    case OPTION_UNIT:
        return command_parse_choice("--unit", value, time_unit_names, UNIT_AUTO, &comparing->unit, error);
    case OPTION_TOP:
        return command_parse_integer("--top", value, 1, &comparing->top, error);
    case 'o':
        comparing->output = value;
        return true;
    case OPTION_FORCE:
        comparing->force = true;
        return true;
    case 'h':
        comparing->wants_help = true;
        return true;
    default:
        return reading_parse(&comparing->reading, option, value, error);
    }
}

bool comparing_check_output(Comparing *comparing, Error *error)
{
    return format_settle(&comparing->format, format_count(comparing), comparing->output, error) &&
           output_check(comparing->output, comparing->force, error);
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
    reading_free(&comparing->reading);
    return status;
}
