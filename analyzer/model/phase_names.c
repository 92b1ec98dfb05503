#include "model/phase_names.h"

#include "base/text.h"
#include "model/stages.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    LONGEST_USUAL_NAME = 24,
    MOST_DIGITS = 18
};

static const char *const usual_names[] = {
    [EVENT_STEP] = " step trainstep trainingstep profilerstep profilestep iteration iter ",
    [EVENT_DATALOADER] = " dataloader dataloading dataload loaddata loadbatch getbatch nextbatch ",
    [EVENT_FORWARD] = " forward forwardpass fwd ",
    [EVENT_BACKWARD] = " backward backwardpass bwd backprop ",
    [EVENT_OPTIMIZATION] =
        " optimization optimisation optimizer optimiser optim optimizerstep optimstep optstep ",
};

/* Case, punctuation and a closing number do not matter. */
EventType phase_of_common_name(const char *name)
{
    char word[LONGEST_USUAL_NAME + sizeof "  "] = " ";
    size_t length = 1;
    bool past_number = false;
    for (const unsigned char *letter = (const unsigned char *)name; *letter; letter++) {
        past_number |= isdigit(*letter) != 0;
        if (!isalpha(*letter) && *letter < 0x80)
            continue;
        if (past_number || length > LONGEST_USUAL_NAME)
            return EVENT_RANGE;
        word[length++] = tolower(*letter);
    }
    word[length] = ' ';
    for (size_t type = 0; type < COUNT_OF(usual_names); type++)
        if (strstr(usual_names[type], word))
            return type;
    return EVENT_RANGE;
}

static EventType type_named(const char *name, const PhaseRules *rules, bool has_steps)
{
    ARRAY_FOR_EACH (rule, rules)
        if (text_matches(rule->pattern, name))
            return rule->type;
    EventType type = phase_of_common_name(name);
    return type == EVENT_STEP && has_steps ? EVENT_RANGE : type;
}

typedef struct {
    const Trace *trace;
    size_t count;
    unsigned types[MOST_STRETCHES];
} Survey;

static void survey_stretch(void *context, size_t index)
{
    Survey *survey = context;
    const HostEvent *events = survey->trace->host.items;
    size_t total = survey->trace->host.count;
    unsigned types = 0;
    for (size_t i = total * index / survey->count, end = total * (index + 1) / survey->count; i < end; i++) {
        memory_read_ahead(&events[i]);
        types |= 1U << events[i].type;
    }
    survey->types[index] = types;
}

void trace_name_phases(Trace *trace, const PhaseRules *rules)
{
    Survey survey = {.trace = trace, .count = stretch_count(trace->host.count)};
    parallel_for(survey.count, survey_stretch, &survey);
    unsigned present = 0;
    for (size_t i = 0; i < survey.count; i++)
        present |= survey.types[i];
    if (!(present & 1U << EVENT_RANGE))
        return;

    bool has_steps = present & 1U << EVENT_STEP;
    uint8_t *types = memory_new(names_limit(&trace->names), 1);
    memset(types, EVENT_TYPE_COUNT, names_limit(&trace->names));
    ARRAY_FOR_EACH (event, &trace->host) {
        if (event->type != EVENT_RANGE)
            continue;
        if (types[event->name] == EVENT_TYPE_COUNT)
            types[event->name] = type_named(names_text(&trace->names, event->name), rules, has_steps);
        if (types[event->name] != EVENT_RANGE) {
            event->type = types[event->name];
            event->flags |= HOST_NAMED_SO;
        }
    }
    free(types);
}

int64_t step_number_in(const char *name)
{
    size_t end = strlen(name);
    while (end > 0 && !isalnum((unsigned char)name[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && isdigit((unsigned char)name[start - 1]))
        start--;
    return start < end && end - start <= MOST_DIGITS ? strtoll(name + start, NULL, 10) : UNKNOWN;
}
