/* Turns a user's ranges into steps and phases by their names, and finds the number in a step's name. */
#pragma once

#include "model/trace.h"

/* A range whose name matches the pattern gets this type: a step, a phase, or EVENT_RANGE to stay a range. */
typedef struct {
    EventType type;
    const char *pattern;
} PhaseRule;

typedef ARRAY(PhaseRule) PhaseRules;

/* The type that a common name such as "forward" or "Iteration 12" stands for, or else EVENT_RANGE. Letter
 * case, punctuation and a number at the end do not matter. */
EventType phase_of_common_name(const char *name);

/* Whether a rule or the common names say that this is the name of a step. */
bool is_named_as_step(const char *name, const PhaseRules *rules);

/* Sets the type of each range from the first rule that matches its name, or else from the common names. A
 * rule may also match the functions from stacks, and one that matches nothing adds a note. If `with_labels`
 * is set, a serving engine's labels become steps, unless the trace has others. */
void trace_name_phases(Trace *trace, const PhaseRules *rules, bool with_labels);

/* The number at the end of the name or in a serving engine's label, or UNKNOWN if there is none. */
int64_t step_number_in(const char *name);
