/* Adds up some of a program's time by Python stack, and finds the line of the user's that has the most. */
#pragma once

#include "analysis/stacks/stack_timeline.h"

typedef struct {
    uint32_t call_site;
    NameId leaf; /* as in StackSpan */
    double time_ns;
} StackTime;

/* Set `model`, and zero the rest. */
typedef struct {
    const Model *model;
    ARRAY(StackTime) stacks;
    IdMap index;
} LineProfile;

void line_profile_free(LineProfile *profile);

/* A negative time subtracts, so a profile can hold the difference of two. The call site may be NONE. */
void line_profile_add(LineProfile *profile, uint32_t call_site, NameId leaf, double time_ns);

/* Adds what a team did at these times, multiplied by `weight`. `timeline` may be NULL. */
void line_profile_add_times(LineProfile *profile, const StackTimeline *timeline, uint32_t team,
                            const RangeSet *times, double weight);

/* A line such as trainer.train() drives the whole loop, so its time in a profile is the sum of many unrelated
 * things. For each line that has less than half of its time of `whole` in `profile`, this keeps only the
 * largest of those things: one call beneath it that does have half of its time in `profile`. */
void line_profile_focus(LineProfile *profile, const LineProfile *whole);

/* A name that is not known is NO_NAME. All stacks without any of the user's code count as one line, which has
 * no source and no function. */
typedef struct {
    NameId source, function;
    NameId call;  /* what the line calls, if one call has over half of its time */
    NameId inner; /* the innermost function beneath that call that still has over half */
    int64_t time_ns;
    int64_t total_ns; /* of all lines */
    int64_t major_ns; /* of the lines that have at least a fifth as much as this one, which is among them */
    bool is_whole_function; /* `time_ns` is that of the function, and this is only its slowest line. */
} SlowLine;

/* The result is zeroed if no line has any time. */
SlowLine line_profile_slowest(const LineProfile *profile);

/* The same, unless one function has over twice as much time as that line. It then drops the other functions
 * from the profile. */
SlowLine line_profile_slowest_function(LineProfile *profile);
