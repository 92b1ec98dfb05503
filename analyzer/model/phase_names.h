/* The rule by which a user's range becomes a step or a phase, and the number in a step's name. */
#pragma once

#include "model/trace.h"

/* A range whose name matches is of this type: a step, a phase, or EVENT_RANGE to leave it alone. */
typedef struct {
    EventType type;
    const char *pattern;
} PhaseRule;

typedef ARRAY(PhaseRule) PhaseRules;

/* The first rule that matches decides; then come the usual names, such as "forward" and "Iteration 12". */
void trace_name_phases(Trace *trace, const PhaseRules *rules);

/* The number that a name ends in, or UNKNOWN. */
int64_t step_number_in(const char *name);
EventType phase_of_common_name(const char *name);
